package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
)

// KEDANamespace is the namespace in which KEDA believes that it runs.
const KEDANamespace = "keda"

// adapterManifest routes the external metrics API to a port on this machine.
const adapterManifest = `
apiVersion: v1
kind: Namespace
metadata: {name: %[1]s}
---
apiVersion: v1
kind: Service
metadata: {name: keda-metrics-apiserver, namespace: %[1]s}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.external.metrics.k8s.io}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {name: keda-metrics-apiserver, namespace: %[1]s, port: %[2]d}
`

// StartKEDA installs KEDA's CRDs and starts KEDA, on a cluster that began without it.
func (c *Cluster) StartKEDA(ctx context.Context) error {
	if c.KEDAOperator != nil {
		return errors.New("start KEDA: it has already been started")
	}
	config, err := c.finder.KEDAConfig(ctx)
	if err != nil {
		return err
	}
	if err := c.applyFolder(ctx, filepath.Join(config, "crd", "bases")); err != nil {
		return err
	}
	metricsService, err := FreeAddress()
	if err != nil {
		return err
	}
	// The adapter backs off if its first call finds no operator.
	if err := c.startKEDAOperator(ctx, metricsService); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.startKEDAAdapter(ctx, metricsService) })
	if c.options.KEDAWebhooks {
		group.Go(func() error { return c.startKEDAWebhooks(ctx, config) })
	}
	return group.Wait()
}

func (c *Cluster) applyFolder(ctx context.Context, dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("list manifests: %w", err)
	}
	for _, file := range files {
		manifest, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return fmt.Errorf("read manifest: %w", err)
		}
		if err := c.Apply(ctx, manifest); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) startKEDAOperator(ctx context.Context, metricsService string) (err error) {
	c.KEDAOperator, err = c.runKEDA(ctx, programs.KEDAOperator, TCPCheck(metricsService),
		"--metrics-service-bind-address="+metricsService,
		"--metrics-bind-address=0",
		"--health-probe-bind-address=0",
	)
	return err
}

func (c *Cluster) startKEDAAdapter(ctx context.Context, metricsService string) (err error) {
	var apiPort, prometheusPort int
	if err := assignPorts(&apiPort, &prometheusPort); err != nil {
		return err
	}
	c.KEDAAdapter, err = c.runKEDA(ctx, programs.KEDAAdapter, TCPCheck(address(apiPort)),
		"--bind-address="+loopback,
		"--secure-port="+strconv.Itoa(apiPort),
		"--port="+strconv.Itoa(prometheusPort),
		"--tls-cert-file="+c.credentials.certFile(),
		"--tls-private-key-file="+c.credentials.keyFile(),
		"--metrics-service-address="+metricsService,
		"--authentication-kubeconfig="+c.Kubeconfig,
		"--authorization-kubeconfig="+c.Kubeconfig,
		"--lister-kubeconfig="+c.Kubeconfig,
	)
	if err != nil {
		return err
	}
	// Registered only now, or the API server would back off from a closed port.
	if err := c.Apply(ctx, fmt.Appendf(nil, adapterManifest, KEDANamespace, apiPort)); err != nil {
		return err
	}
	if err := c.KEDAAdapter.execution().awaitReady(ctx, c.apiCheck("/apis/external.metrics.k8s.io/v1beta1")); err != nil {
		return c.KEDAAdapter.failure("reach", err)
	}
	return nil
}

func (c *Cluster) runKEDA(ctx context.Context, program programs.Program, ready await.Check, args ...string) (*Process, error) {
	return c.run(ctx, program, Command{
		Args: append(args, "--cert-dir="+c.credentials.dir, clientQPS, clientBurst),
		Env: []string{
			"KUBECONFIG=" + c.Kubeconfig,
			"WATCH_NAMESPACE=",
			"POD_NAMESPACE=" + KEDANamespace,
			"KEDA_CLUSTER_OBJECT_NAMESPACE=" + KEDANamespace,
			// A scaler that hangs holds a worker, and must not hold up other tests.
			"KEDA_SCALEDOBJECT_CTRL_MAX_RECONCILES=50",
		},
		Ready: ready,
	})
}
