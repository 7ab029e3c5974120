// Package cluster runs Kubernetes, KEDA and Temporal as local processes on
// loopback, with no Docker. By default the node is a stand-in, which runs each pod
// as a local process. Inside the script "sandbox" it can be a real one.
//
// Nothing that the package starts outlives the calling process, even if that is
// killed. Package programs says where the executables come from.
package cluster

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/neaptide-dev/neaptide/test/cluster/programs"
	"github.com/neaptide-dev/neaptide/test/registry"
)

// Options configure a Cluster.
type Options struct {
	// Dir is where to keep files. Its "logs" folder outlasts Stop. Empty means a
	// temporary folder, which Stop removes.
	Dir string
	// Worker is the executable that the stand-in node runs for an image that AddImage
	// has not named. Empty means no such node, so pods stay Pending.
	Worker string
	// RealNode runs containerd, the kubelet, the scheduler and kube-proxy instead.
	RealNode bool
	// HPASyncPeriod is how often the HPA acts. Zero means Kubernetes' 15 s.
	HPASyncPeriod time.Duration
	// Manifests are applied before the controllers start. Pass CRDs here: the
	// garbage collector takes up to 30 s to notice one that comes later.
	Manifests [][]byte
	// WithoutKEDA leaves out KEDA and its CRDs until StartKEDA is called.
	WithoutKEDA bool
	// KEDAWebhooks runs KEDA's admission webhooks along with the rest of it.
	KEDAWebhooks bool
	// APIServerOnly runs etcd and the API server, and nothing else.
	APIServerOnly bool
	// Progress is told of slow downloads and builds. Nil means standard error.
	Progress io.Writer
}

// Cluster is a running Kubernetes cluster.
type Cluster struct {
	// Config and Kubeconfig, a path, give an administrator's access.
	Config     *rest.Config
	Kubeconfig string
	// LogDir has a file for each component, and pods/NAMESPACE/NAME.log.
	LogDir string
	// IP is this machine's address, as pods reach it.
	IP string
	// Registry is where a real node pulls the images of RegistryHost. Otherwise it is nil.
	Registry *registry.Registry

	// The components, for tests that kill them. One that was not started is nil.
	Etcd              *Process
	APIServer         *Process
	ControllerManager *Process
	KEDAOperator      *Process
	KEDAAdapter       *Process
	KEDAWebhooks      *Process

	options     Options
	dir         workDir
	finder      *programs.Finder
	credentials credentials
	client      kubernetes.Interface
	dynamic     dynamic.Interface
	node        *localNode
	// stopRealNode is nil unless there is one.
	stopRealNode func()

	mu        sync.Mutex // Guards processes.
	processes []*Process // In the order of their start.
}

// Start starts a cluster and waits until it works. The context bounds only the
// start. After an error, nothing is left running.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	finder, err := programs.NewFinder(options.Progress)
	if err != nil {
		return nil, err
	}
	dir, err := newWorkDir(options.Dir, "kubernetes")
	if err != nil {
		return nil, err
	}
	c := &Cluster{LogDir: dir.logs, IP: loopback, options: options, dir: dir, finder: finder}
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, fmt.Errorf("start cluster: %w", err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	if c.options.RealNode {
		if err := c.setUpNetwork(ctx); err != nil {
			return err
		}
	}
	if err := c.startAPI(ctx); err != nil {
		return err
	}
	for _, manifest := range c.options.Manifests {
		if err := c.Apply(ctx, manifest); err != nil {
			return err
		}
	}
	if c.options.APIServerOnly {
		return nil
	}
	// KEDA goes first, so that the garbage collector knows its kinds at once.
	if !c.options.WithoutKEDA {
		if err := c.StartKEDA(ctx); err != nil {
			return err
		}
	}
	if err := c.startControllerManager(ctx); err != nil {
		return err
	}
	if c.options.RealNode {
		return c.startRealNode(ctx)
	}
	return c.startLocalNode()
}

// Stop ends every pod and component, and removes their data. It may be called twice.
func (c *Cluster) Stop() {
	if c.node != nil {
		c.node.stop()
	}
	if c.stopRealNode != nil {
		c.stopRealNode()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// The data is thrown away, so a graceful stop would only cost time.
	for _, process := range slices.Backward(c.processes) {
		process.Kill()
	}
	c.dir.clean()
}

// run starts a component, and keeps it for Stop.
func (c *Cluster) run(ctx context.Context, program programs.Program, command Command) (_ *Process, err error) {
	if command.Path, err = c.finder.Path(ctx, program); err != nil {
		return nil, err
	}
	command.Env = append(command.Env, ThriftyGC)
	return c.runCommand(ctx, command)
}

// ThriftyGC trades memory for processor time, of which a test run on two cores has none to spare.
const ThriftyGC = "GOGC=300"

func (c *Cluster) runCommand(ctx context.Context, command Command) (*Process, error) {
	command.Log = c.dir.log(filepath.Base(command.Path))
	process, err := StartProcess(ctx, command)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.processes = append(c.processes, process)
	return process, nil
}
