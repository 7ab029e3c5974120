package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/server"
	"github.com/neaptide-dev/neaptide/internal/temporal/dial"
	"github.com/neaptide-dev/neaptide/internal/temporal"
)

type serveFlags struct {
	listen, http, advertise string
	tls                     server.TLSFiles
	triggerAuthentication   string

	kubeconfig, kubeContext string
	noCluster, scalerOnly   bool
	leaderElect             bool
	leaseNamespace          string
	leaseName               string
	namespaces              []string

	sampleInterval time.Duration
	limits         budget.Limits
	replicas       int

	allowed                  []string
	maxEndpoints, maxWatches int
	credentials              []string

	logLevel  slog.Level
	logFormat string
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the KEDA external scaler and the rollout loop",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.validate(); err != nil {
				return err
			}
			return serve(cmd.Context(), &f)
		},
	}
	flags, limits := cmd.Flags(), budget.DefaultLimits()
	flags.StringVar(&f.listen, "listen", ":9090", "address of the gRPC server")
	flags.StringVar(&f.http, "http", ":8080", "address for metrics and probes")
	flags.StringVar(&f.advertise, "advertise", "", "HOST:PORT at which KEDA reaches the gRPC server; outside a pod, the default is --listen")
	flags.StringVar(&f.tls.Cert, "tls-cert-file", "", "certificate of the gRPC server; turns on TLS")
	flags.StringVar(&f.tls.Key, "tls-key-file", "", "key of that certificate")
	flags.StringVar(&f.tls.ClientCA, "tls-client-ca-file", "", "CA that must have signed every gRPC client's certificate")
	flags.StringVar(&f.triggerAuthentication, "trigger-authentication", "", "ClusterTriggerAuthentication that holds KEDA's side of TLS")

	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file; the default is kubectl's, or the pod's service account")
	flags.StringVar(&f.kubeContext, "context", "", "kubeconfig context")
	flags.BoolVar(&f.noCluster, "no-cluster", false, "run the scaler alone, with no access to Kubernetes")
	flags.BoolVar(&f.scalerOnly, "scaler-only", false, "run the scaler alone, with access to WorkerConnections")
	flags.BoolVar(&f.leaderElect, "leader-elect", false, "run the rollout loop on one replica at a time")
	flags.StringVar(&f.leaseNamespace, "leader-elect-namespace", "", "namespace of the Lease; the default is the pod's or the context's")
	flags.StringVar(&f.leaseName, "leader-elect-name", "neaptide", "name of the Lease")
	flags.StringSliceVar(&f.namespaces, "watch-namespaces", nil, "Kubernetes namespaces to serve; the default is all")

	flags.DurationVar(&f.sampleInterval, "sample-interval", 5*time.Second, "pause between two reads of a backlog")
	flags.Float64Var(&f.limits.DeploymentReads, "temporal-deployment-reads", limits.DeploymentReads, "reads of deployments and versions a second, for each Temporal namespace")
	flags.Float64Var(&f.limits.QueueReads, "temporal-queue-reads", limits.QueueReads, "reads of task queues and single workflows a second, likewise")
	flags.Float64Var(&f.limits.Visibility, "temporal-visibility-calls", limits.Visibility, "lists and counts a second, likewise")
	flags.Float64Var(&f.limits.Writes, "temporal-writes", limits.Writes, "routing changes, deletes and gate starts a second, likewise")
	flags.IntVar(&f.replicas, "replicas", 1, "number of replicas among which those four limits are divided")

	flags.StringSliceVar(&f.allowed, "allowed-endpoints", nil, "Temporal addresses that may be dialled, such as *.tmprl.cloud:7233; the default is all")
	flags.IntVar(&f.maxEndpoints, "max-endpoints", temporal.DefaultMaxEndpoints, "most connections to Temporal")
	flags.IntVar(&f.maxWatches, "max-triggers", scaler.DefaultMaxWatches, "most triggers whose versions are sampled")
	flags.StringArrayVar(&f.credentials, "credentials", nil, "credentials in files, as name=NAME,address=HOST:PORT,dir=FOLDER,namespace=NAMESPACE; may be repeated")

	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "debug, info, warn or error")
	flags.StringVar(&f.logFormat, "log-format", "json", "json or text")
	cmd.MarkFlagsRequiredTogether("tls-cert-file", "tls-key-file")
	return cmd
}

func (f *serveFlags) runsLoop() bool { return !f.noCluster && !f.scalerOnly }

func (f *serveFlags) validate() error {
	var errs []error
	check := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	check(f.sampleInterval >= 100*time.Millisecond && f.sampleInterval <= 20*time.Second,
		"--sample-interval must be from 100ms to 20s: a query shows in Temporal's rates for only 30s")
	check(min(f.limits.DeploymentReads, f.limits.QueueReads, f.limits.Visibility, f.limits.Writes) > 0, "each --temporal-* limit must be above 0")
	check(min(f.replicas, f.maxEndpoints, f.maxWatches) > 0, "--replicas, --max-endpoints and --max-triggers must be at least 1")
	check(f.logFormat == "json" || f.logFormat == "text", "--log-format must be json or text, not %q", f.logFormat)
	check(f.tls.ClientCA == "" || f.tls.Cert != "", "--tls-client-ca-file needs --tls-cert-file and --tls-key-file")
	check(f.tls.ClientCA == "" || f.triggerAuthentication != "" || !f.runsLoop(),
		"--tls-client-ca-file needs --trigger-authentication, or KEDA would have no certificate to show")
	if f.advertise != "" {
		host, port, _ := net.SplitHostPort(f.advertise)
		check(host != "" && port != "", "--advertise must be HOST:PORT, such as neaptide.keda:9090, not %q", f.advertise)
	} else {
		check(!f.runsLoop() || f.kubeconfig+os.Getenv("KUBECONFIG") != "" || os.Getenv("KUBERNETES_SERVICE_HOST") == "",
			"--advertise is needed inside a pod: give the Service's HOST:PORT")
	}
	for i, namespace := range f.namespaces {
		f.namespaces[i] = strings.TrimSpace(namespace)
		check(len(validation.IsDNS1123Label(f.namespaces[i])) == 0, "--watch-namespaces: %q is not the name of a namespace", namespace)
	}
	for i, pattern := range f.allowed {
		f.allowed[i] = strings.TrimSpace(pattern)
		_, err := path.Match(pattern, "")
		check(err == nil && strings.Contains(pattern, ":"), "--allowed-endpoints: %q is not a HOST:PORT, in which * may stand for any text", pattern)
	}
	return errors.Join(errs...)
}

func (f *serveFlags) installedCredentials() ([]connection.Installed, error) {
	installed := make([]connection.Installed, len(f.credentials))
	for i, text := range f.credentials {
		var err error
		if installed[i], err = connection.ParseInstalled(text); err != nil {
			return nil, fmt.Errorf("--credentials %q: %w", text, err)
		}
	}
	return installed, nil
}

func (f *serveFlags) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: f.logLevel}
	if f.logFormat == "text" {
		return slog.New(slog.NewTextHandler(os.Stderr, options))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, options))
}

// scalerAddress returns what goes into ScaledObjects.
func (f *serveFlags) scalerAddress(listening net.Addr) string {
	if tcp, ok := listening.(*net.TCPAddr); f.advertise == "" && ok && tcp.IP.IsUnspecified() {
		return fmt.Sprintf("127.0.0.1:%d", tcp.Port)
	} else if f.advertise == "" {
		return listening.String()
	}
	return f.advertise
}
