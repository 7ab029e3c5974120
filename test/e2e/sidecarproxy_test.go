//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	workerpb "go.temporal.io/api/worker/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	temporalclient "go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	sdktemporal "go.temporal.io/sdk/temporal"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// These tests run the sidecar's process between real workers and a real Temporal, with no Kubernetes.

// bareTemporal has the default timings, so an idle poll would last a minute. It ends with this process.
var bareTemporal = sync.OnceValues(func() (*cluster.Temporal, error) {
	return cluster.StartTemporal(context.Background(), cluster.TemporalOptions{Dir: suite.dir, EagerAndReactivation: true})
})

// bare is a Temporal namespace, with a client that goes to the server directly.
type bare struct {
	testing.TB
	server    *cluster.Temporal
	namespace string
	direct    temporalclient.Client

	// gate holds every Gated activity until it is closed.
	gate    chan struct{}
	started atomic.Int64
	tokens  chan []byte
}

func newBare(t *testing.T) *bare {
	inTurn(t, 0)
	server, err := bareTemporal()
	require.NoError(t, err)
	return bareOn(t, server)
}

func bareOn(t testing.TB, server *cluster.Temporal) *bare {
	b := &bare{TB: t, server: server, namespace: fmt.Sprint("sidecar-", serial.Add(1)), gate: make(chan struct{}), tokens: make(chan []byte, 10)}
	require.NoError(t, server.CreateNamespace(t.Context(), b.namespace))
	b.direct = b.dial(server.Address, "direct")
	return b
}

func (b *bare) dial(address, identity string) temporalclient.Client {
	c, err := temporalclient.DialContext(b.Context(), temporalclient.Options{
		HostPort: address, Namespace: b.namespace, Identity: identity, WorkerHeartbeatInterval: 3 * time.Second,
		Logger:            sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		ConnectionOptions: temporalclient.ConnectionOptions{GetSystemInfoTimeout: time.Minute},
	})
	require.NoError(b, err)
	b.Cleanup(c.Close)
	return c
}

func (b *bare) until(what string, check func() error) {
	b.Helper()
	require.NoError(b, await.Every(200*time.Millisecond).Until(b.Context(), what, func(context.Context) error { return check() }))
}

func (b *bare) patiently() context.Context {
	ctx, cancel := context.WithTimeout(b.Context(), patience)
	b.Cleanup(cancel)
	return ctx
}

// gatedInput describes a Gated workflow, which runs one activity with one attempt, and returns the name of its worker.
type gatedInput struct {
	Local, Async bool
	// Then runs a second activity, which may be eager, and returns its worker instead.
	Then bool
}

func gatedWorkflow(ctx workflow.Context, input gatedInput) (name string, err error) {
	once := &sdktemporal.RetryPolicy{MaximumAttempts: 1}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Hour, RetryPolicy: once})
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: time.Hour, RetryPolicy: once})
	if input.Local {
		err = workflow.ExecuteLocalActivity(ctx, "Gated", false).Get(ctx, &name)
	} else {
		err = workflow.ExecuteActivity(ctx, "Gated", input.Async).Get(ctx, &name)
	}
	if err == nil && input.Then {
		err = workflow.ExecuteActivity(ctx, "Gated", false).Get(ctx, &name)
	}
	return name, err
}

// work starts a Go worker, which drops its tasks when it stops, as the SDK's default is.
func (b *bare) work(address, name string, options sdkworker.Options) (c temporalclient.Client, stop func()) {
	c = b.dial(address, name)
	w := sdkworker.New(c, worker.DefaultQueue, options)
	worker.Register(w, worker.Config{BuildID: name, Pod: name})
	w.RegisterWorkflowWithOptions(gatedWorkflow, workflow.RegisterOptions{Name: "Gated"})
	w.RegisterActivityWithOptions(func(ctx context.Context, async bool) (string, error) {
		b.started.Add(1)
		if async {
			b.tokens <- activity.GetInfo(ctx).TaskToken
			return "", activity.ErrResultPending
		}
		select {
		case <-b.gate:
			return name, nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}, activity.RegisterOptions{Name: "Gated"})
	require.NoError(b, w.Start())
	stop = sync.OnceFunc(w.Stop)
	b.Cleanup(stop)
	return c, stop
}

func (b *bare) start(c temporalclient.Client, workflowType string, args ...any) temporalclient.WorkflowRun {
	run, err := c.ExecuteWorkflow(b.patiently(), temporalclient.StartWorkflowOptions{TaskQueue: worker.DefaultQueue, EnableEagerStart: true}, workflowType, args...)
	require.NoError(b, err)
	return run
}

// startGated returns once the activity runs.
func (b *bare) startGated(c temporalclient.Client, input gatedInput) temporalclient.WorkflowRun {
	before := b.started.Load()
	run := b.start(c, "Gated", input)
	b.until("the activity to start", func() error { return await.Equal(b.started.Load(), before+1) })
	return run
}

func resultOf[T any](b *bare, run temporalclient.WorkflowRun) (result T) {
	b.Helper()
	require.NoError(b, b.direct.GetWorkflow(b.Context(), run.GetID(), "").Get(b.patiently(), &result))
	return result
}

func (b *bare) awaitPending(run temporalclient.WorkflowRun, want int) {
	b.until("activities to start", func() error {
		described, err := b.direct.DescribeWorkflowExecution(b.Context(), run.GetID(), "")
		started := 0
		for _, pending := range described.GetPendingActivities() {
			if pending.GetState() == enumspb.PENDING_ACTIVITY_STATE_STARTED {
				started++
			}
		}
		return errors.Join(err, await.Equal(started, want))
	})
}

// sidecarHeartbeats returns the latest of each worker.
func (b *bare) sidecarHeartbeats() (heartbeats []*workerpb.WorkerHeartbeat, err error) {
	list, err := b.direct.WorkflowService().ListWorkers(b.Context(), &workflowservice.ListWorkersRequest{Namespace: b.namespace})
	for _, info := range list.GetWorkersInfo() { //nolint:staticcheck // Its replacement has no slots.
		if h := info.GetWorkerHeartbeat(); h.GetSdkName() == "neaptide-sidecar" {
			heartbeats = append(heartbeats, h)
		}
	}
	if oldServer() { // It goes on listing a worker that has shut down.
		heartbeats = slices.DeleteFunc(heartbeats, func(h *workerpb.WorkerHeartbeat) bool { return h.GetStatus() == enumspb.WORKER_STATUS_SHUTDOWN })
	}
	return heartbeats, err
}

// awaitHeartbeat waits for the sidecar to report one worker, of which check holds.
func (b *bare) awaitHeartbeat(what string, check func(*workerpb.WorkerHeartbeat) bool) (h *workerpb.WorkerHeartbeat) {
	b.Helper()
	b.until("a heartbeat with "+what, func() error {
		all, err := b.sidecarHeartbeats()
		if err != nil || len(all) != 1 {
			return errors.Join(err, fmt.Errorf("the heartbeats are %v", all))
		}
		h = all[0]
		return await.That(check(h), "it is %v", h)
	})
	return h
}

func (b *bare) awaitActivitySlots(used, available int32) *workerpb.WorkerHeartbeat {
	b.Helper()
	return b.awaitHeartbeat(fmt.Sprintf("%d used and %d free activity slots", used, available), func(h *workerpb.WorkerHeartbeat) bool {
		slots := h.GetActivityTaskSlotsInfo()
		return slots.GetCurrentUsedSlots() == used && slots.GetCurrentAvailableSlots() == available && slots.GetSlotSupplierKind() == "Fixed"
	})
}

// awaitPollsEnded waits for a drain that has no poll left open on a shared queue.
func (b *bare) awaitPollsEnded() *workerpb.WorkerHeartbeat {
	b.Helper()
	return b.awaitHeartbeat("a drain and no open poll", func(h *workerpb.WorkerHeartbeat) bool {
		polls := h.GetActivityPollerInfo().GetCurrentPollers() + h.GetWorkflowPollerInfo().GetCurrentPollers() +
			h.GetWorkflowStickyPollerInfo().GetCurrentPollers() + h.GetNexusPollerInfo().GetCurrentPollers()
		return h.GetStatus() == enumspb.WORKER_STATUS_SHUTTING_DOWN && polls == 0
	})
}

type sidecarProcess struct {
	*cluster.Process
	b            *bare
	listen, http string
}

func (b *bare) logFile(name string) string {
	return filepath.Join(suite.dir, "logs", fmt.Sprintf("%s-%s-%d.log", b.namespace, name, serial.Add(1)))
}

// sidecar starts one. A later flag overrides an earlier one.
func (b *bare) sidecar(flags ...string) *sidecarProcess {
	s := &sidecarProcess{b: b}
	var err error
	s.listen, err = cluster.FreeAddress()
	require.NoError(b, err)
	s.http, err = cluster.FreeAddress()
	require.NoError(b, err)
	s.Process, err = cluster.StartProcess(b.Context(), cluster.Command{
		Path: suite.programs.Neaptide, Env: []string{"HOSTNAME=pod-a"}, Log: b.logFile("sidecar"),
		Args: append([]string{"sidecar", "--address=" + b.server.Address, "--listen=" + s.listen, "--http=" + s.http}, flags...),
		Ready: func(ctx context.Context) error {
			_, err := s.get(ctx, sidecarapi.StartedPath)
			return err
		},
	})
	require.NoError(b, err)
	b.Cleanup(s.Kill)
	return s
}

func (s *sidecarProcess) get(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.http+path, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return string(bytes.TrimSpace(text)), errors.Join(err, await.That(response.StatusCode == http.StatusOK, "%s: %s", response.Status, text))
}

// preStop is the two hooks that the kubelet starts when a pod is deleted.
type preStop struct {
	b     *bare
	began time.Time
	// workerMayStop is closed when the worker's hook has returned, and done when both have.
	workerMayStop, done chan struct{}
	err                 error
}

func (s *sidecarProcess) preStop() *preStop {
	p := &preStop{b: s.b, began: time.Now(), workerMayStop: make(chan struct{}), done: make(chan struct{})}
	ctx := s.b.patiently()
	var hookErr error
	go func() {
		defer close(p.workerMayStop)
		_, hookErr = s.get(ctx, sidecarapi.DrainedPath)
	}()
	go func() {
		defer close(p.done)
		output, err := exec.CommandContext(ctx, suite.programs.Neaptide, "sidecar", "drain", "--listen="+s.listen).CombinedOutput()
		if <-p.workerMayStop; err != nil {
			err = fmt.Errorf("%w: %s", err, output)
		}
		p.err = errors.Join(err, hookErr)
	}()
	return p
}

func (p *preStop) requireWaiting() {
	p.b.Helper()
	select {
	case <-p.workerMayStop:
		p.b.Fatal("the worker's hook returned while a task was in flight")
	case <-time.After(3 * time.Second):
	}
}

func (p *preStop) requireDrained() {
	p.b.Helper()
	<-p.done
	require.NoError(p.b, p.err)
	p.b.Logf("the drain took %v", time.Since(p.began).Round(100*time.Millisecond))
}

func TestSidecarProxyPassesEveryKindOfCall(t *testing.T) {
	b := newBare(t)
	s := b.sidecar()
	c, _ := b.work(s.listen, "a", sdkworker.Options{})
	ctx := b.patiently()

	echo := requireEcho(t, c)
	history, err := c.WorkflowService().GetWorkflowExecutionHistory(ctx, &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace: b.namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: echo.GetID()},
	})
	require.NoError(t, err)
	assert.Greater(t, history.Size(), 4<<20)
	_, err = c.ExecuteWorkflow(ctx, temporalclient.StartWorkflowOptions{TaskQueue: worker.DefaultQueue}, worker.Echo, make([]byte, 3<<20))
	assert.ErrorContains(t, err, "exceeds")

	waiting := b.start(c, worker.Wait)
	answer, err := c.QueryWorkflow(ctx, waiting.GetID(), "", worker.BuildQuery)
	require.NoError(t, err)
	var name string
	require.NoError(t, answer.Get(&name))
	assert.Equal(t, "a", name)

	require.NoError(t, b.server.CreateNexusEndpoint(ctx, b.namespace, b.namespace, worker.DefaultQueue))
	assert.Equal(t, "a", resultOf[worker.Result](b, b.start(c, worker.CallNexus, worker.NexusInput{Endpoint: b.namespace})).BuildID)

	conn, err := grpc.NewClient(s.listen, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	health, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: workflowservice.WorkflowService_ServiceDesc.ServiceName})
	require.NoError(t, err, "the sidecar knows nothing of this service")
	assert.Equal(t, grpc_health_v1.HealthCheckResponse_SERVING, health.GetStatus())
	err = conn.Invoke(ctx, "/"+workflowservice.WorkflowService_ServiceDesc.ServiceName+"/NotYetInvented", &emptypb.Empty{}, &emptypb.Empty{})
	assert.Equal(t, codes.Unimplemented, status.Code(err), err)

	h := b.awaitHeartbeat("every task counted and ended", func(h *workerpb.WorkerHeartbeat) bool {
		used := h.GetWorkflowTaskSlotsInfo().GetCurrentUsedSlots() + h.GetActivityTaskSlotsInfo().GetCurrentUsedSlots() + h.GetNexusTaskSlotsInfo().GetCurrentUsedSlots()
		return used == 0 && h.GetNexusTaskSlotsInfo().GetTotalProcessedTasks() > 0 && h.GetActivityTaskSlotsInfo().GetTotalProcessedTasks() == 1
	})
	assert.Equal(t, []string{"a", "pod-a", worker.DefaultQueue}, []string{h.GetWorkerIdentity(), h.GetHostInfo().GetHostName(), h.GetTaskQueue()})

	// The drain of an idle worker, whose workflow is on its sticky queue.
	s.preStop().requireDrained()
	b.work(b.server.Address, "b", sdkworker.Options{})
	require.NoError(t, c.SignalWorkflow(ctx, waiting.GetID(), "", worker.FinishSignal, nil), "the worker is still a client")
	assert.Equal(t, "b", resultOf[worker.Result](b, waiting).Pod)
	for events := c.GetWorkflowHistory(ctx, waiting.GetID(), "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(t, err)
		assert.NotEqual(t, enumspb.EVENT_TYPE_WORKFLOW_TASK_TIMED_OUT, event.GetEventType(), "the workflow waited on its sticky queue")
	}
}

func TestSidecarProxyLendsCredentialsAndRotatesThem(t *testing.T) {
	b := newBare(t)
	w := &world{T: t, server: b.server}
	ca := w.issue("ca", nil, time.Hour)
	front := w.startProxy(&tls.Config{Certificates: []tls.Certificate{w.issue("temporal", ca, time.Hour).Certificate}, ClientCAs: ca.pool(), ClientAuth: tls.RequireAndVerifyClientCert})
	requireKey := func(key string) {
		front.refuse(func(ctx context.Context, _ string) error {
			headers, _ := metadata.FromIncomingContext(ctx)
			if !slices.Equal(headers["authorization"], []string{"Bearer " + key}) || !slices.Equal(headers["temporal-namespace"], []string{b.namespace}) {
				return status.Error(codes.PermissionDenied, "wrong key or namespace")
			}
			return nil
		})
	}
	dir := t.TempDir()
	file := func(name string, content []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	pair := w.issue("worker", ca, time.Hour)
	requireKey("first")
	s := b.sidecar("--address="+front.address, "--namespace="+b.namespace, "--tls-server-name=temporal.test", "--tls-ca-file="+file("ca", ca.certPEM),
		"--tls-cert-file="+file("cert", pair.certPEM), "--tls-key-file="+file("key", pair.keyPEM), "--api-key-file="+file("token", []byte("first\n")))
	c, _ := b.work(s.listen, "a", sdkworker.Options{MaxConcurrentActivityExecutionSize: 3})
	run := b.startGated(c, gatedInput{})
	b.awaitActivitySlots(1, 2)

	requireKey("second")
	_, err := c.DescribeWorkflowExecution(t.Context(), run.GetID(), "")
	require.ErrorContains(t, err, "wrong key")
	file("token", []byte("second"))
	b.until("the new key to be used", func() error {
		_, err := c.DescribeWorkflowExecution(t.Context(), run.GetID(), "")
		return err
	})
	close(b.gate)
	assert.Equal(t, "a", resultOf[string](b, run))
	assert.NotContains(t, s.LogTail(100), "second")
}

func TestSidecarProxyDrainsUnderALongActivity(t *testing.T) {
	b := newBare(t)
	s := b.sidecar()
	c, stop := b.work(s.listen, "a", sdkworker.Options{MaxConcurrentActivityExecutionSize: 10})
	polled := b.startGated(b.direct, gatedInput{})
	eager := b.startGated(c, gatedInput{})
	b.awaitActivitySlots(2, 8)

	hooks := s.preStop()
	assert.EqualValues(t, 2, b.awaitPollsEnded().GetActivityTaskSlotsInfo().GetCurrentUsedSlots())
	late := b.start(c, "Gated", gatedInput{}) // It asks to start eagerly.
	hooks.requireWaiting()
	assert.EqualValues(t, 2, b.started.Load())

	close(b.gate)
	hooks.requireDrained()
	stop()
	c.Close()
	require.NoError(t, s.Stop())
	left, err := b.sidecarHeartbeats()
	require.NoError(t, err)
	assert.Empty(t, left)

	b.work(b.server.Address, "b", sdkworker.Options{})
	assert.Equal(t, []string{"a", "a", "b"}, []string{resultOf[string](b, polled), resultOf[string](b, eager), resultOf[string](b, late)})
}

func TestSidecarProxyKeepsALocalActivityAndStartsNoEagerOne(t *testing.T) {
	b := newBare(t)
	s := b.sidecar()
	c, _ := b.work(s.listen, "a", sdkworker.Options{})
	run := b.startGated(c, gatedInput{Local: true, Then: true})

	hooks := s.preStop()
	before := b.awaitPollsEnded().GetWorkflowTaskSlotsInfo().GetTotalProcessedTasks()
	b.awaitHeartbeat("two more forced workflow tasks", func(h *workerpb.WorkerHeartbeat) bool {
		return h.GetWorkflowTaskSlotsInfo().GetTotalProcessedTasks() >= before+2
	})
	hooks.requireWaiting()
	close(b.gate)
	hooks.requireDrained()

	b.work(b.server.Address, "b", sdkworker.Options{})
	assert.Equal(t, "b", resultOf[string](b, run))
	assert.EqualValues(t, 2, b.started.Load(), "the local activity ran once")
}

func TestSidecarProxyServesAnOpenSessionAndStartsNoOther(t *testing.T) {
	b := newBare(t)
	s := b.sidecar()
	b.work(s.listen, "a", sdkworker.Options{EnableSessionWorker: true})
	open := b.start(b.direct, worker.Session, 3*time.Second)
	b.awaitHeartbeat("the session, and its first activity done", func(h *workerpb.WorkerHeartbeat) bool {
		slots := h.GetActivityTaskSlotsInfo()
		return h.GetTaskQueue() == worker.DefaultQueue && slots.GetCurrentUsedSlots() == 1 && slots.GetTotalProcessedTasks() == 1
	})

	hooks := s.preStop()
	b.awaitPollsEnded()
	b.work(b.server.Address, "b", sdkworker.Options{EnableSessionWorker: true})
	late := b.start(b.direct, worker.Session, time.Duration(0))
	require.NoError(t, b.direct.SignalWorkflow(t.Context(), late.GetID(), "", worker.FinishSignal, nil))
	assert.Equal(t, "b", resultOf[worker.Result](b, late).Pod)
	// By then the polls of the session's queue that were open when the drain began have ended too.
	for range 4 {
		hooks.requireWaiting()
	}

	require.NoError(t, b.direct.SignalWorkflow(t.Context(), open.GetID(), "", worker.FinishSignal, nil))
	assert.Equal(t, "a", resultOf[worker.Result](b, open).Pod)
	hooks.requireDrained()
}

func TestSidecarProxyDoesNotWaitForAsynchronousCompletion(t *testing.T) {
	b := newBare(t)
	s := b.sidecar()
	b.work(s.listen, "a", sdkworker.Options{})
	run := b.startGated(b.direct, gatedInput{Async: true})
	s.preStop().requireDrained()

	require.NoError(t, b.direct.CompleteActivity(t.Context(), <-b.tokens, "elsewhere", nil))
	b.work(b.server.Address, "b", sdkworker.Options{})
	assert.Equal(t, "elsewhere", resultOf[string](b, run))
}

// workerProcess runs the example worker, in Go or TypeScript.
func (b *bare) workerProcess(path, address string, flags ...string) *cluster.Process {
	process, err := cluster.StartProcess(b.Context(), cluster.Command{
		Path: path, Args: flags, Log: b.logFile("worker"),
		Env: []string{"TEMPORAL_ADDRESS=" + address, "TEMPORAL_NAMESPACE=" + b.namespace, "TEMPORAL_WORKER_BUILD_ID=v1", "HOSTNAME=pod-a"},
	})
	require.NoError(b, err)
	b.Cleanup(process.Kill)
	return process
}

func TestSidecarProxyDoesNotWaitForAnActivityThatEndedElsewhereOrLostItsWorker(t *testing.T) {
	b := newBare(t)
	s := b.sidecar()
	process := b.workerProcess(suite.programs.Worker, s.listen, "--heartbeat=-1s")
	ended, lost := b.start(b.direct, worker.Job, worker.JobInput{Duration: time.Hour}), b.start(b.direct, worker.Job, worker.JobInput{Duration: time.Hour})
	b.awaitPending(ended, 1)
	b.awaitPending(lost, 1)
	hooks := s.preStop()
	b.awaitPollsEnded()

	described, err := b.direct.DescribeWorkflowExecution(t.Context(), ended.GetID(), "")
	require.NoError(t, err)
	require.NoError(t, b.direct.CompleteActivityByID(t.Context(), b.namespace, ended.GetID(), "", described.GetPendingActivities()[0].GetActivityId(), worker.Result{}, nil))
	b.awaitHeartbeat("one activity left", func(h *workerpb.WorkerHeartbeat) bool { return h.GetActivityTaskSlotsInfo().GetCurrentUsedSlots() == 1 })
	hooks.requireWaiting()

	process.Kill()
	hooks.requireDrained()
}

func TestSidecarProxyFailsItsHookWhenTheDrainIsCutOff(t *testing.T) {
	b := newBare(t)
	s := b.sidecar("--drain-timeout=2s")
	b.work(s.listen, "a", sdkworker.Options{})
	b.startGated(b.direct, gatedInput{})
	hooks := s.preStop()
	<-hooks.done
	assert.ErrorContains(t, hooks.err, "exit status 1: Error: the drain was cut off after 2s, while it waited for 1 activity")
}

func TestSidecarProxyWaitsForTasksFromBeforeItWasKilled(t *testing.T) {
	b := newBare(t)
	s := b.sidecar()
	_, stop := b.work(s.listen, "a", sdkworker.Options{})
	run := b.startGated(b.direct, gatedInput{})
	require.NoError(t, s.Restart(t.Context()))
	assert.Equal(t, "a", resultOf[worker.Result](b, b.start(b.direct, worker.Job, worker.JobInput{})).Pod)

	// It is killed again in a drain, which a signal then begins anew.
	require.NoError(t, s.Signal(syscall.SIGTERM))
	b.until("the drain to begin", func() error { return await.That(strings.Contains(s.LogTail(5), "Draining"), "not yet") })
	require.NoError(t, s.Restart(t.Context()))
	hooks := s.preStop()
	for range 5 {
		hooks.requireWaiting()
	}
	close(b.gate)
	hooks.requireDrained()
	stop()
	b.work(b.server.Address, "b", sdkworker.Options{})
	assert.Equal(t, "a", resultOf[string](b, run))
}

// This server would end a worker's open polls if the sidecar named the worker, and could lose an activity by that.
func TestSidecarProxyOutlastsTemporalAndDrainsUnderLoad(t *testing.T) {
	inTurn(t, 0)
	server, err := cluster.StartTemporal(t.Context(), cluster.TemporalOptions{
		Dir: suite.dir, Persistent: true, Settings: cluster.DynamicConfig{"frontend.enableCancelWorkerPollsOnShutdown": true},
	})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	b := bareOn(t, server)
	s := b.sidecar()
	_, stop := b.work(s.listen, "a", sdkworker.Options{})
	run := b.startGated(b.direct, gatedInput{})
	require.NoError(t, server.Restart(t.Context()))
	close(b.gate)
	assert.Equal(t, "a", resultOf[string](b, run))
	b.drainUnderLoad(s, stop)
}

func TestSidecarProxyDrainsUnderLoad(t *testing.T) {
	b := newBare(t)
	s := b.sidecar()
	_, stop := b.work(s.listen, "a", sdkworker.Options{})
	close(b.gate)
	b.drainUnderLoad(s, stop)
}

// drainUnderLoad stops a worker amid activities that have one attempt and an hour's timeout, so that none may be lost.
func (b *bare) drainUnderLoad(s *sidecarProcess, stop func()) {
	var runs []temporalclient.WorkflowRun
	load := func() { runs = append(runs, b.start(b.direct, "Gated", gatedInput{Then: true})) }
	for range 10 {
		load()
	}
	b.work(b.server.Address, "b", sdkworker.Options{})
	hooks := s.preStop()
	for draining := true; draining; {
		select {
		case <-hooks.workerMayStop:
			draining = false
		case <-time.After(200 * time.Millisecond):
			load()
		}
	}
	stop()
	hooks.requireDrained()
	for _, run := range runs {
		assert.Contains(b, []string{"a", "b"}, resultOf[string](b, run))
	}
}

func TestSDKTypeScriptDrainsThroughTheSidecar(t *testing.T) {
	onlyUnder(t, "test-sdks")
	t.Parallel()
	for _, version := range []string{"1.28.0", "1.20.3"} {
		t.Run(version, func(t *testing.T) {
			b := newBare(t)
			finder, err := programs.NewFinder(nil)
			require.NoError(t, err)
			path, err := finder.Path(t.Context(), programs.TypeScriptWorker(version))
			require.NoError(t, err)
			s := b.sidecar()
			process := b.workerProcess(path, s.listen)

			// The workflow is in Go, on a queue of its own, so that it can allow one attempt only.
			flows := sdkworker.New(b.direct, "flows", sdkworker.Options{})
			flows.RegisterWorkflowWithOptions(func(ctx workflow.Context) (result worker.Result, err error) {
				ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
					TaskQueue: worker.DefaultQueue, StartToCloseTimeout: time.Hour, RetryPolicy: &sdktemporal.RetryPolicy{MaximumAttempts: 1},
				})
				err = workflow.ExecuteActivity(ctx, "Sleep", 40*time.Second).Get(ctx, &result)
				return result, err
			}, workflow.RegisterOptions{Name: "Once"})
			require.NoError(t, flows.Start())
			defer flows.Stop()

			// After a local activity the older SDK counts a slot as used for good.
			resultOf[worker.Result](b, b.start(b.direct, worker.Job, worker.JobInput{Local: true}))
			local := b.start(b.direct, worker.Job, worker.JobInput{Local: true, Duration: 30 * time.Second})
			once, err := b.direct.ExecuteWorkflow(t.Context(), temporalclient.StartWorkflowOptions{TaskQueue: "flows"}, "Once")
			require.NoError(t, err)
			b.awaitHeartbeat("both tasks", func(h *workerpb.WorkerHeartbeat) bool {
				return h.GetActivityTaskSlotsInfo().GetCurrentUsedSlots() == 1 && h.GetWorkflowTaskSlotsInfo().GetCurrentUsedSlots() == 1
			})

			hooks := s.preStop()
			hooks.requireDrained()
			assert.NotContains(t, s.LogTail(10), "restarted", "the SDK must greet the server")
			b.awaitActivitySlots(0, 100)
			require.NoError(t, process.Stop())
			require.NoError(t, s.Stop())
			assert.Equal(t, "pod-a", resultOf[worker.Result](b, once).Pod)
			assert.Equal(t, "pod-a", resultOf[worker.Result](b, local).Pod)
		})
	}
}

// BenchmarkSidecar compares calls and whole workflows through the sidecar with direct ones:
//
//	go test -tags e2e -run '^$' -bench Sidecar -benchtime 10s ./test/e2e
func BenchmarkSidecar(b *testing.B) {
	server, err := bareTemporal()
	require.NoError(b, err)
	b.Run("call", func(b *testing.B) { benchmarkSidecarCall(b, bareOn(b, server)) })
	b.Run("workflows", func(b *testing.B) { benchmarkSidecarWorkflows(b, server) })
}

// The two ways take turns, so that a change in the machine's load falls on both.
func benchmarkSidecarCall(b *testing.B, n *bare) {
	s := n.sidecar()
	clients, times := []temporalclient.Client{n.direct, n.dial(s.listen, "a")}, make([][]time.Duration, 2)
	// The sidecar reads this call, and the server answers it from memory.
	request := &workflowservice.RecordWorkerHeartbeatRequest{Namespace: n.namespace, Identity: rand.Text()}
	before := s.processorTime()
	for b.Loop() {
		for i, c := range clients {
			began := time.Now()
			_, err := c.WorkflowService().RecordWorkerHeartbeat(b.Context(), request)
			times[i] = append(times[i], time.Since(began))
			require.NoError(b, err)
		}
	}
	median := func(times []time.Duration) float64 {
		return float64(slices.Sorted(slices.Values(times))[len(times)/2]) / float64(time.Millisecond)
	}
	b.ReportMetric(median(times[0]), "ms-direct")
	b.ReportMetric(median(times[1])-median(times[0]), "ms-added")
	b.ReportMetric(float64(s.processorTime()-before)/float64(time.Millisecond)/float64(b.N), "ms-of-CPU")
	s.reportMemory(b)
}

func benchmarkSidecarWorkflows(b *testing.B, server *cluster.Temporal) {
	const batch = 32
	direct, proxied := bareOn(b, server), bareOn(b, server)
	s := proxied.sidecar()
	direct.work(server.Address, "a", sdkworker.Options{})
	proxied.work(s.listen, "a", sdkworker.Options{})
	run := func(n *bare) time.Duration {
		began := time.Now()
		var runs []temporalclient.WorkflowRun
		for range batch {
			runs = append(runs, n.start(n.direct, worker.Job, worker.JobInput{}))
		}
		for _, run := range runs {
			resultOf[worker.Result](n, run)
		}
		return time.Since(began)
	}
	run(direct) // These load the queues.
	run(proxied)
	var directTime, proxiedTime time.Duration
	for b.Loop() {
		directTime += run(direct)
		proxiedTime += run(proxied)
	}
	b.ReportMetric(float64(batch*b.N)/directTime.Seconds(), "workflows/s-direct")
	b.ReportMetric(100*directTime.Seconds()/proxiedTime.Seconds(), "%-of-direct")
	s.reportMemory(b)
}

// processorTime works on Linux only.
func (s *sidecarProcess) processorTime() (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.PID()))
	for _, thread := range threads {
		text, _ := os.ReadFile(thread)
		var running time.Duration
		_, _ = fmt.Sscan(string(text), &running)
		total += running
	}
	return total
}

// reportMemory works on Linux only. All that is not anonymous is the program's file, which the pods of a node share.
func (s *sidecarProcess) reportMemory(b *testing.B) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	for field, unit := range map[string]string{"VmRSS": "MiB-resident", "RssAnon": "MiB-anonymous"} {
		if match := regexp.MustCompile(field + `:\s+(\d+) kB`).FindSubmatch(text); match != nil {
			kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
			b.ReportMetric(kibibytes/1024, unit)
		}
	}
}
