package server

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/frontend"
	"github.com/neaptide-dev/neaptide/scaler"
)

// fixture is the gRPC server behind an in-memory connection, over a Temporal in which every version is drained.
type fixture struct {
	scaler.Temporal

	conn *grpc.ClientConn
	keda externalscaler.ExternalScalerClient
	stop context.CancelFunc
	// heartbeatsErr may be set before the first call.
	heartbeatsErr error

	mu      sync.Mutex // guards the fields below
	backlog int64
	err     error
}

// asLoopback makes each connection seem to come through a port-forward.
type asLoopback struct{ net.Listener }

func (l asLoopback) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return forwarded{conn}, err
}

type forwarded struct{ net.Conn }

func (forwarded) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func serving(t *testing.T, test func(*testing.T, *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{}
		s := scaler.New(scaler.Options{
			Interval: time.Second, MaxTriggers: 2, Log: slog.New(slog.DiscardHandler),
			Dial: func(context.Context, string, temporal.Source) (scaler.Temporal, error) {
				f.mu.Lock()
				defer f.mu.Unlock()
				return f, f.err
			},
		})
		defer s.Close()
		ctx, stop := context.WithCancel(t.Context())
		listener, served := bufconn.Listen(1<<16), make(chan error)
		go func() { served <- GRPC{Scaler: s, Admission: admission(nil)}.Serve(ctx, asLoopback{listener}) }()
		defer func() { stop(); require.NoError(t, <-served) }()
		conn, err := grpc.NewClient("passthrough:///memory", grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
		require.NoError(t, err)
		defer conn.Close()
		f.conn, f.keda, f.stop = conn, externalscaler.NewExternalScalerClient(conn), stop
		test(t, f)
	})
}

func admission(cluster client.Reader, namespaces ...string) *Admission {
	return NewAdmission(cluster, namespaces, frontend.NewPool(frontend.Options{Allowed: []string{"*.example.com:7233"}}).CheckAllowed)
}

// set changes what Temporal says, and lets the scaler read it.
func (f *fixture) set(backlog int64, err error) {
	f.mu.Lock()
	f.backlog, f.err = backlog, err
	f.mu.Unlock()
	time.Sleep(3 * time.Second)
	synctest.Wait()
}

func (f *fixture) stats() temporal.Stats {
	f.mu.Lock()
	defer f.mu.Unlock()
	return temporal.Stats{Backlog: f.backlog}
}

func (f *fixture) DescribeVersion(context.Context, string, string, temporal.Detail) (temporal.Version, error) {
	return temporal.Version{
		Status: temporal.Drained, Queues: map[temporal.QueueID]temporal.Stats{{Name: "jobs", Type: temporal.Activity}: f.stats()},
	}, nil
}

func (*fixture) Capabilities(context.Context) (temporal.Capabilities, error) {
	return temporal.CapabilitiesOf("1.31.0"), nil
}

func (*fixture) DescribeDeployment(context.Context, string) (temporal.Deployment, error) {
	return temporal.Deployment{Versions: map[string]temporal.Version{"v1": {WasCurrent: true}}}, nil
}

func (f *fixture) DescribeQueue(context.Context, temporal.QueueID, temporal.Detail) (temporal.Queue, error) {
	return temporal.Queue{Sum: f.stats()}, nil
}

func (f *fixture) ListHeartbeats(context.Context, string) ([]temporal.Heartbeat, error) {
	return nil, f.heartbeatsErr
}

func (*fixture) ListRunningActivities(context.Context, []byte) (temporal.ActivityPage, error) {
	return temporal.ActivityPage{}, nil
}

// ref returns a ScaledObject whose trigger is changed by pairs of key and value.
func ref(pairs ...string) *externalscaler.ScaledObjectRef {
	metadata := map[string]string{"endpoint": "temporal.example.com:7233", "workerDeploymentName": "shop/orders", "workerDeploymentBuildId": "v1"}
	for i := 0; i < len(pairs); i += 2 {
		metadata[pairs[i]] = pairs[i+1]
	}
	return &externalscaler.ScaledObjectRef{Namespace: "shop", Name: "orders-v1", ScalerMetadata: metadata}
}
