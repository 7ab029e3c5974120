package cluster

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	nexuspb "go.temporal.io/api/nexus/v1"
	"go.temporal.io/api/operatorservice/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
)

// TemporalOptions configure a Temporal server. The zero value has Temporal's
// default timings and keeps its data in memory.
type TemporalOptions struct {
	// Dir is as in Options. Several servers and a cluster may share one.
	Dir string
	// IP is where clients reach it. Empty means loopback. Any other is for a real node's sandbox.
	IP string
	// Version is "1.29", "1.31" or "1.32". Empty leaves it to NEAPTIDE_TEMPORAL.
	Version string
	// Persistent keeps the data in an SQLite file, so that it survives Restart.
	Persistent bool
	// Fast cuts caches and expiries from minutes to seconds. Workers then need a
	// heartbeat of 1 s, or the server forgets them between two.
	Fast bool
	// EagerAndReactivation turns on eager activities and the reactivation of
	// drained versions, as server 1.32 does by default.
	EagerAndReactivation bool
	// MaxVersions is the most versions in a Worker Deployment. Zero means 100.
	MaxVersions int
	// Settings override any of the above.
	Settings DynamicConfig
	// Progress is as in Options.
	Progress io.Writer
}

// Temporal is a running Temporal server. It starts with the namespace "default".
type Temporal struct {
	// Address is the host and port of its gRPC API, in plain text.
	Address string
	// Process is the server, for its log or to send it a signal.
	Process *Process

	dir  workDir
	conn *grpc.ClientConn
}

// StartTemporal starts a server and waits until it works. The context bounds
// only the start.
func StartTemporal(ctx context.Context, options TemporalOptions) (*Temporal, error) {
	path, err := findTemporal(ctx, options)
	if err != nil {
		return nil, err
	}
	dir, err := newWorkDir(options.Dir, "temporal")
	if err != nil {
		return nil, err
	}
	t := &Temporal{dir: dir}
	if err := t.start(ctx, path, options); err != nil {
		t.Stop()
		return nil, err
	}
	return t, nil
}

// Kill ends the server as a crash would.
func (t *Temporal) Kill() { t.Process.Kill() }

// Restart kills the server if it still runs, and starts it at the same address.
// Unless it is Persistent, it comes back empty.
func (t *Temporal) Restart(ctx context.Context) error { return t.Process.Restart(ctx) }

// Stop ends the server and removes its data. It may be called twice.
func (t *Temporal) Stop() {
	if t.conn != nil {
		_ = t.conn.Close()
	}
	if t.Process != nil {
		t.Process.Kill()
	}
	t.dir.clean()
}

// CreateNamespace creates a namespace unless it exists, and waits until it can be used.
func (t *Temporal) CreateNamespace(ctx context.Context, name string) error {
	request := &workflowservice.RegisterNamespaceRequest{
		Namespace:                        name,
		WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	}
	return poll(ctx, fmt.Sprintf("Temporal namespace %q", name), func(ctx context.Context) error {
		switch _, err := t.workflows().RegisterNamespace(ctx, request); status.Code(err) {
		case codes.OK, codes.AlreadyExists:
			return poll(ctx, "its worker", t.namespaceCheck(name))
		case codes.InvalidArgument:
			return await.GiveUp(err)
		default:
			return err // Parallel tests run into the rate limit.
		}
	})
}

// CreateNexusEndpoint routes calls to the endpoint name to the workers of a task queue.
func (t *Temporal) CreateNexusEndpoint(ctx context.Context, name, namespace, taskQueue string) error {
	target := &nexuspb.EndpointTarget{Variant: &nexuspb.EndpointTarget_Worker_{
		Worker: &nexuspb.EndpointTarget_Worker{Namespace: namespace, TaskQueue: taskQueue},
	}}
	request := &operatorservice.CreateNexusEndpointRequest{Spec: &nexuspb.EndpointSpec{Name: name, Target: target}}
	if _, err := operatorservice.NewOperatorServiceClient(t.conn).CreateNexusEndpoint(ctx, request); err != nil {
		return fmt.Errorf("create Nexus endpoint %q: %w", name, err)
	}
	return nil
}

func findTemporal(ctx context.Context, options TemporalOptions) (string, error) {
	program, err := programs.Temporal(cmp.Or(options.Version, programs.TemporalVersion()))
	if err != nil {
		return "", err
	}
	finder, err := programs.NewFinder(options.Progress)
	if err != nil {
		return "", err
	}
	return finder.Path(ctx, program)
}

func (t *Temporal) start(ctx context.Context, path string, options TemporalOptions) error {
	var port, httpPort, metricsPort int
	if err := assignPorts(&port, &httpPort, &metricsPort); err != nil {
		return err
	}
	ip, listen := cmp.Or(options.IP, loopback), loopback
	if ip != loopback {
		listen = "0.0.0.0" // The server's parts still call each other on loopback.
	}
	settings, err := options.dynamicConfig(net.JoinHostPort(ip, strconv.Itoa(httpPort))).flags()
	if err != nil {
		return err
	}
	args := append([]string{
		"server", "start-dev", "--headless",
		"--ip=" + listen,
		"--port=" + strconv.Itoa(port),
		"--http-port=" + strconv.Itoa(httpPort),
		"--metrics-port=" + strconv.Itoa(metricsPort),
	}, settings...)
	if options.Persistent {
		args = append(args, "--db-filename="+t.dir.file("temporal.db"))
	}
	if err := t.connect(net.JoinHostPort(ip, strconv.Itoa(port))); err != nil {
		return err
	}
	t.Process, err = StartProcess(ctx, Command{
		Path: path,
		Args: args,
		// The CLI would read the user's own settings from HOME.
		Env:   []string{"HOME=" + t.dir.data, "TMPDIR=" + t.dir.data, ThriftyGC},
		Log:   t.dir.log("temporal-" + strconv.Itoa(port)),
		Ready: t.namespaceCheck("default"),
		// A server that takes over a second to record a task's start gives the task to no worker, and retries it only after its timeout.
		Urgent: true,
	})
	return err
}

func (t *Temporal) connect(address string) (err error) {
	t.Address = address
	t.conn, err = grpc.NewClient(address,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		// gRPC's own back-off would add seconds to every start.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: pollInterval, Multiplier: 1, MaxDelay: pollInterval},
			MinConnectTimeout: checkTimeout,
		}),
	)
	if err != nil {
		return fmt.Errorf("connect to Temporal at %s: %w", address, err)
	}
	return nil
}

func (t *Temporal) workflows() workflowservice.WorkflowServiceClient {
	return workflowservice.NewWorkflowServiceClient(t.conn)
}

// namespaceCheck passes once the server's own worker polls in a namespace. That
// worker runs the workflows behind Worker Deployments, and is the last part of
// the server to hear of a namespace.
func (t *Temporal) namespaceCheck(namespace string) await.Check {
	return func(ctx context.Context) error {
		queue, err := t.workflows().DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
			Namespace:     namespace,
			TaskQueue:     &taskqueuepb.TaskQueue{Name: "temporal-sys-per-ns-tq"},
			TaskQueueType: enumspb.TASK_QUEUE_TYPE_WORKFLOW,
		})
		if err == nil && len(queue.GetPollers()) == 0 {
			return fmt.Errorf("the server's worker does not poll in namespace %q yet", namespace)
		}
		return err
	}
}
