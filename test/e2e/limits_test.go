//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/neaptide-dev/neaptide/internal/temporal/frontend"
	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
)

// The chart's memory limit, and the GOMEMLIMIT that it derives from that.
const (
	chartMemoryMiB  = 512
	chartGoMemLimit = "460MiB"
)

// codeMiB is kept for the pages of the program's file that are in use. The kernel can drop the others.
const codeMiB = 32

// Each trigger has its own worker deployment and Temporal namespace, both of KEDA's
// streams, and names as long as they can be without counting twice. Temporal never answers.
func TestMemoryAtEveryLimit(t *testing.T) {
	onlyUnder(t, "test-memory")
	if runtime.GOOS != "linux" {
		t.Skip("the peak of memory is read from /proc")
	}
	ctx := t.Context()
	// The suite's own program may have the race detector, which takes many times the memory.
	programs, err := rig.Compile(ctx, t.TempDir())
	require.NoError(t, err)
	n, err := rig.StartNeaptide(ctx, cluster.Command{
		Path: programs.Neaptide, Args: []string{"serve", "--no-cluster"}, Env: []string{"GOMEMLIMIT=" + chartGoMemLimit},
		Log: filepath.Join(t.TempDir(), "neaptide.log"),
	})
	require.NoError(t, err)
	defer n.Kill()
	conn, err := grpc.NewClient(n.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(1<<28)))
	require.NoError(t, err)
	defer conn.Close()
	keda := externalscaler.NewExternalScalerClient(conn)

	refs := triggersOnHungEndpoints(t)
	for _, ref := range refs {
		_, err := keda.StreamIsActive(ctx, ref)
		require.NoError(t, err)
		_, err = keda.StreamMetricSpec(ctx, ref)
		require.NoError(t, err)
	}
	scrapes := await.Every(5 * time.Second)
	require.NoError(t, scrapes.Until(ctx, "every trigger to be sampled", func(ctx context.Context) error {
		metrics, err := n.Metrics(ctx)
		if err != nil {
			return err
		}
		return await.Equal(strings.Count(string(metrics), "\nneaptide_version_answered{"), len(refs))
	}))
	_, err = keda.IsActive(ctx, longTrigger("latecomer", len(refs), refs[0].GetScalerMetadata()["endpoint"]))
	require.Equal(t, codes.ResourceExhausted, status.Code(err), "the limit has been reached")

	require.NoError(t, scrapes.Throughout(ctx, 20*time.Second, "polls, scrapes and Explain are answered", func(ctx context.Context) error {
		var all errgroup.Group
		all.Go(func() error { return pollAll(ctx, keda, refs) })
		all.Go(func() error { _, err := pb.NewInspectorClient(conn).Explain(ctx, &pb.ExplainRequest{}); return err })
		for range 2 {
			all.Go(func() error { _, err := n.Metrics(ctx); return err })
		}
		return all.Wait()
	}))

	peak, file := memoryMiB(t, n.PID(), "VmHWM"), memoryMiB(t, n.PID(), "RssFile")
	t.Logf("%d triggers on %d endpoints took %d MiB at the peak, %d of them the program's file", len(refs), frontend.DefaultMaxEndpoints, peak, file)
	require.Less(t, peak-file+codeMiB, chartMemoryMiB)
}

// triggersOnHungEndpoints fills both limits. That takes many Kubernetes namespaces, as each leaves room for others.
func triggersOnHungEndpoints(t *testing.T) []*externalscaler.ScaledObjectRef {
	endpoints := make([]string, frontend.DefaultMaxEndpoints)
	for i := range endpoints {
		endpoints[i] = hungEndpoint(t)
	}
	refs := make([]*externalscaler.ScaledObjectRef, scaler.DefaultMaxTriggers)
	for i := range refs {
		refs[i] = longTrigger(fmt.Sprint("tenant-", i%(len(refs)/4)), i, endpoints[i%len(endpoints)])
	}
	return refs
}

func longTrigger(kubeNamespace string, n int, endpoint string) *externalscaler.ScaledObjectRef {
	name := fmt.Sprintf("%0*d", (scaler.PlaceBytes-64)/4, n)
	return &externalscaler.ScaledObjectRef{Namespace: kubeNamespace, Name: name, ScalerMetadata: map[string]string{
		"endpoint": endpoint, "namespace": name, "workerDeploymentName": name, "workerDeploymentBuildId": name,
	}}
}

// hungEndpoint begins HTTP/2, so that calls are sent to it, and answers none of them.
func hungEndpoint(t *testing.T) string {
	const emptySettingsFrame = "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.WriteString(conn, emptySettingsFrame)
				_, _ = io.Copy(io.Discard, conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// pollAll asks about every trigger, more at once than may wait for a read. None can have an answer.
func pollAll(ctx context.Context, keda externalscaler.ExternalScalerClient, refs []*externalscaler.ScaledObjectRef) error {
	var polls errgroup.Group
	polls.SetLimit(2000)
	for _, ref := range refs {
		polls.Go(func() error {
			_, err := keda.IsActive(ctx, ref)
			return await.That(status.Code(err) == codes.Unavailable, "a poll got %v", err)
		})
	}
	return polls.Wait()
}

func memoryMiB(t *testing.T, pid int, field string) int {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(t, err)
	match := regexp.MustCompile(field + `:\s*(\d+) kB`).FindSubmatch(text)
	require.NotNil(t, match)
	kiB, err := strconv.Atoi(string(match[1]))
	require.NoError(t, err)
	return kiB / 1024
}
