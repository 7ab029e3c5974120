package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/internal/temporal/dial"
	"github.com/neaptide-dev/neaptide/internal/temporal/frontend"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/server"
)

// gcPercent trades processor time, which is mostly idle, for memory. Go's default of 100 doubles the heap and the many stacks.
const gcPercent = 30

// serveFlags fill a server.Config. The other fields hold the flags that need more than a copy.
type serveFlags struct {
	config server.Config
	loop   server.LoopConfig
	kube   genericclioptions.ConfigFlags

	noCluster, scalerOnly bool
	// limits are those of all replicas together.
	limits      budget.Limits
	replicas    int
	credentials []string
	logLevel    slog.Level
	logFormat   string
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the KEDA external scaler and the rollout loop",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := f.toConfig(cmd.Root().Version)
			if err != nil {
				return err
			}
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(gcPercent)
			}
			return server.Serve(cmd.Context(), config)
		},
	}
	f.addTo(cmd.Flags())
	cmd.MarkFlagsRequiredTogether("tls-cert-file", "tls-key-file")
	return cmd
}

func (f *serveFlags) addTo(flags *pflag.FlagSet) {
	limits := budget.DefaultLimits()
	flags.StringVar(&f.config.Listen, "listen", ":9090", "address of the gRPC server, which also has reflection and health")
	flags.StringVar(&f.config.HTTP, "http", ":8080", "address for /metrics, /healthz and /readyz")
	flags.StringVar(&f.loop.Advertise, "advertise", "", "HOST:PORT at which KEDA reaches the gRPC server; outside a pod, the default is --listen")
	flags.StringVar(&f.config.TLS.Cert, "tls-cert-file", "", "certificate of the gRPC server; turns on TLS")
	flags.StringVar(&f.config.TLS.Key, "tls-key-file", "", "key of --tls-cert-file")
	flags.StringVar(&f.config.TLS.ClientCA, "tls-client-ca-file", "", "CA that must have signed every gRPC client's certificate")
	flags.StringVar(&f.loop.TriggerAuthentication, "trigger-authentication", "", "ClusterTriggerAuthentication that holds KEDA's side of TLS")

	image := &f.loop.SidecarImage
	flags.StringVar(&image.Name, "sidecar-image", "", "Neaptide's image, for new builds that enable spec.sidecar")
	flags.StringVar((*string)(&image.PullPolicy), "sidecar-image-pull-policy", "", "Always, IfNotPresent or Never; the default is Kubernetes'")
	flags.StringSliceVar(&image.PullSecrets, "sidecar-image-pull-secrets", nil, "Secrets to pull the sidecar's image with, in each worker's own namespace")

	// Only these two of kubectl's flags: a request timeout would cut every watch short.
	f.kube.KubeConfig, f.kube.Context = new(""), new("")
	f.kube.AddFlags(flags)
	flags.BoolVar(&f.noCluster, "no-cluster", false, "run the scaler alone, with no access to Kubernetes; a pool then shrinks only when none of its pods is busy")
	flags.BoolVar(&f.scalerOnly, "scaler-only", false, "run the scaler without the rollout loop; it still marks busy pods and holds cooldowns")
	flags.BoolVar(&f.loop.LeaderElect, "leader-elect", false, "run the rollout loop on one replica at a time")
	flags.StringVar(&f.loop.LeaseNamespace, "leader-elect-namespace", "", "namespace of the Lease; the default is the pod's or the context's")
	flags.StringVar(&f.loop.LeaseName, "leader-elect-name", "neaptide", "name of the Lease")
	flags.StringSliceVar(&f.config.Namespaces, "watch-namespaces", nil, "Kubernetes namespaces to serve; the default is all. A trigger in another is answered as with --no-cluster")

	flags.DurationVar(&f.config.SampleInterval, "sample-interval", 5*time.Second, "pause between two reads of a backlog, from 100ms to 20s")
	flags.Float64Var(&f.limits.DeploymentReads, "temporal-deployment-reads", limits.DeploymentReads, "reads of deployments and versions a second, for each Temporal namespace")
	flags.Float64Var(&f.limits.QueueReads, "temporal-queue-reads", limits.QueueReads, "reads of task queues and single workflows a second, for each Temporal namespace")
	flags.Float64Var(&f.limits.Visibility, "temporal-visibility-calls", limits.Visibility, "lists and counts a second, for each Temporal namespace")
	flags.Float64Var(&f.limits.Writes, "temporal-writes", limits.Writes, "routing changes, deletes and gate starts a second, for each Temporal namespace")
	flags.IntVar(&f.replicas, "replicas", 1, "number of replicas among which the four --temporal limits are divided")

	flags.StringSliceVar(&f.config.AllowedEndpoints, "allowed-endpoints", nil, "addresses of Temporal and of checks that may be dialled, such as *.tmprl.cloud:7233; the default is all")
	flags.IntVar(&f.config.MaxEndpoints, "max-endpoints", frontend.DefaultMaxEndpoints, "most connections to Temporal")
	flags.IntVar(&f.config.MaxTriggers, "max-triggers", scaler.DefaultMaxTriggers, "most triggers whose versions are sampled")
	flags.StringArrayVar(&f.credentials, "credentials", nil, "credentials in files, as name=NAME,address=HOST:PORT,dir=FOLDER,namespace=NAMESPACE and optionally serverName=HOST; the flag and its namespace may be repeated")

	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "least level to log: debug, info, warn or error")
	flags.StringVar(&f.logFormat, "log-format", "json", "format of the log: json or text")
}

func (f *serveFlags) toConfig(version string) (config server.Config, err error) {
	if err := f.validate(); err != nil {
		return config, err
	}
	config = f.config
	config.Version, config.Log, config.Limits = version, f.logger(), f.limits.Share(f.replicas)
	if config.Credentials, err = f.installedCredentials(); err != nil || f.noCluster {
		return config, err
	}
	var namespace string
	if config.Cluster, namespace, err = findCluster(&f.kube, version); err != nil {
		return config, fmt.Errorf("%w\nGive a --kubeconfig, or run the scaler alone with --no-cluster", err)
	}
	if f.runsLoop() {
		config.Loop = &f.loop
		config.Loop.LeaseNamespace = cmp.Or(f.loop.LeaseNamespace, namespace)
	}
	return config, nil
}

func (f *serveFlags) runsLoop() bool { return !f.noCluster && !f.scalerOnly }

func (f *serveFlags) validate() error {
	var errs []error
	check := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	check(f.config.SampleInterval >= 100*time.Millisecond && f.config.SampleInterval <= 20*time.Second,
		"--sample-interval must be from 100ms to 20s: a query shows in Temporal's rates for only 30s")
	check(min(f.limits.DeploymentReads, f.limits.QueueReads, f.limits.Visibility, f.limits.Writes) > 0, "each --temporal-* limit must be above 0")
	check(min(f.replicas, f.config.MaxEndpoints, f.config.MaxTriggers) > 0, "--replicas, --max-endpoints and --max-triggers must be at least 1")
	check(f.logFormat == "json" || f.logFormat == "text", "--log-format must be json or text, not %q", f.logFormat)
	check(f.config.TLS.ClientCA == "" || f.config.TLS.Cert != "", "--tls-client-ca-file needs --tls-cert-file and --tls-key-file")
	check(f.config.TLS.ClientCA == "" || f.loop.TriggerAuthentication != "" || !f.runsLoop(),
		"--tls-client-ca-file needs --trigger-authentication, or KEDA would have no certificate to show")
	if f.loop.Advertise != "" {
		host, port, _ := net.SplitHostPort(f.loop.Advertise)
		check(host != "" && port != "", "--advertise must be HOST:PORT, such as neaptide.keda:9090, not %q", f.loop.Advertise)
	} else {
		check(!f.runsLoop() || *f.kube.KubeConfig+os.Getenv("KUBECONFIG") != "" || os.Getenv("KUBERNETES_SERVICE_HOST") == "",
			"--advertise is needed inside a pod: give the Service's HOST:PORT")
	}
	image := f.loop.SidecarImage
	check(!strings.ContainsFunc(image.Name, unicode.IsSpace), "--sidecar-image must be an image such as registry.example.com/neaptide:1.0, not %q", image.Name)
	check(slices.Contains([]corev1.PullPolicy{"", corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}, image.PullPolicy),
		"--sidecar-image-pull-policy must be Always, IfNotPresent or Never, not %q", image.PullPolicy)
	for _, name := range image.PullSecrets {
		check(len(validation.IsDNS1123Subdomain(name)) == 0, "--sidecar-image-pull-secrets: %q is not the name of a Secret", name)
	}
	for i, namespace := range f.config.Namespaces {
		f.config.Namespaces[i] = strings.TrimSpace(namespace)
		check(len(validation.IsDNS1123Label(f.config.Namespaces[i])) == 0, "--watch-namespaces: %q is not the name of a namespace", namespace)
	}
	for i, pattern := range f.config.AllowedEndpoints {
		f.config.AllowedEndpoints[i] = strings.TrimSpace(pattern)
		_, err := path.Match(pattern, "")
		check(err == nil && strings.Contains(pattern, ":"), "--allowed-endpoints: %q is not a HOST:PORT, in which * may stand for any text", pattern)
	}
	return errors.Join(errs...)
}

func (f *serveFlags) installedCredentials() ([]dial.Installed, error) {
	installed := make([]dial.Installed, len(f.credentials))
	for i, text := range f.credentials {
		var err error
		if installed[i], err = dial.ParseInstalled(text); err != nil {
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
