package cluster

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
)

// Without this gate, Kubernetes 1.34 accepts an HPA's tolerance and ignores it.
const featureGates = "--feature-gates=HPAConfigurableTolerance=true"

// Dozens of tests share a cluster, which the default of 20 calls a second would starve.
const (
	clientQPS   = "--kube-api-qps=500"
	clientBurst = "--kube-api-burst=1000"
)

var controllers = []string{
	"deployment", "replicaset", "horizontalpodautoscaling", "garbagecollector", "namespace",
	"serviceaccount", "disruption", "clusterrole-aggregation", "resourcequota",
}

var realNodeControllers = []string{"endpointslice", "nodelifecycle", "root-ca-cert-publisher"}

// startAPI starts etcd and the API server, and connects to them.
func (c *Cluster) startAPI(ctx context.Context) (err error) {
	var etcdPort, peerPort, apiPort int
	if err := assignPorts(&etcdPort, &peerPort, &apiPort); err != nil {
		return err
	}
	if c.credentials, err = newCredentials(c.dir.file("credentials")); err != nil {
		return err
	}
	if err := c.connect("https://" + net.JoinHostPort(c.IP, strconv.Itoa(apiPort))); err != nil {
		return err
	}
	etcdURL := "http://" + address(etcdPort)
	if c.Etcd, err = c.run(ctx, programs.Etcd, c.etcdCommand(etcdURL, "http://"+address(peerPort))); err != nil {
		return err
	}
	c.APIServer, err = c.run(ctx, programs.APIServer, c.apiServerCommand(etcdURL, apiPort))
	return err
}

func (c *Cluster) etcdCommand(clientURL, peerURL string) Command {
	return Command{
		Args: []string{
			"--data-dir=" + c.dir.file("etcd"),
			"--listen-client-urls=" + clientURL,
			"--advertise-client-urls=" + clientURL,
			"--listen-peer-urls=" + peerURL,
			"--initial-advertise-peer-urls=" + peerURL,
			"--initial-cluster=default=" + peerURL,
			"--unsafe-no-fsync",
		},
		Ready: HTTPCheck(clientURL + "/health"),
	}
}

func (c *Cluster) apiServerCommand(etcdURL string, port int) Command {
	cert, key := c.credentials.certFile(), c.credentials.keyFile()
	endpointReconciler := "none" // It refuses a loopback address.
	if c.options.RealNode {
		endpointReconciler = "lease"
	}
	return Command{
		Args: []string{
			"--etcd-servers=" + etcdURL,
			"--bind-address=" + c.IP,
			"--advertise-address=" + c.IP,
			"--secure-port=" + strconv.Itoa(port),
			"--tls-cert-file=" + cert,
			"--tls-private-key-file=" + key,
			"--endpoint-reconciler-type=" + endpointReconciler,
			"--service-cluster-ip-range=" + serviceRange,
			"--enable-priority-and-fairness=false",
			"--max-requests-inflight=2000",
			"--max-mutating-requests-inflight=1000",
			// Otherwise open watches hold up a graceful stop for a minute.
			"--shutdown-watch-termination-grace-period=1s",
			featureGates,

			"--authorization-mode=RBAC",
			// This finds gaps in RBAC that would otherwise show only on OpenShift.
			"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
			"--token-auth-file=" + c.credentials.tokenFile(),
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file=" + cert,
			"--service-account-signing-key-file=" + key,

			// KEDA's adapter is an aggregated API, which needs the front proxy.
			"--client-ca-file=" + cert,
			"--proxy-client-cert-file=" + cert,
			"--proxy-client-key-file=" + key,
			"--requestheader-client-ca-file=" + cert,
			"--requestheader-allowed-names=" + certificateName,
			"--requestheader-username-headers=X-Remote-User",
			"--requestheader-group-headers=X-Remote-Group",
			"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		},
		Ready: c.apiCheck("/readyz", "/api/v1/namespaces/default"),
	}
}

func (c *Cluster) startControllerManager(ctx context.Context) (err error) {
	args := []string{
		"--kubeconfig=" + c.Kubeconfig,
		"--controllers=" + strings.Join(controllers, ","),
		"--leader-elect=false",
		"--secure-port=0",
		// A scaler that hangs holds a worker, and must not hold up other tests.
		"--concurrent-horizontal-pod-autoscaler-syncs=50",
		"--concurrent-deployment-syncs=20",
		"--concurrent-replicaset-syncs=20",
		clientQPS, clientBurst, featureGates,
	}
	if c.options.RealNode {
		args = append(args, "--controllers="+strings.Join(realNodeControllers, ","), "--root-ca-file="+c.credentials.caFile())
	}
	if period := c.options.HPASyncPeriod; period > 0 {
		args = append(args, fmt.Sprint("--horizontal-pod-autoscaler-sync-period=", period))
	}
	c.ControllerManager, err = c.run(ctx, programs.ControllerManager, Command{
		Args: args,
		// It has no port to probe, so look for the first thing that it creates.
		Ready: func(ctx context.Context) error {
			_, err := c.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
			return err
		},
	})
	return err
}

// apiCheck passes when the API server serves all the paths.
func (c *Cluster) apiCheck(paths ...string) await.Check {
	return func(ctx context.Context) error {
		for _, path := range paths {
			if err := c.client.CoreV1().RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error(); err != nil {
				return fmt.Errorf("get %s: %w", path, err)
			}
		}
		return nil
	}
}
