package sidecar

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/big"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	workerpb "go.temporal.io/api/worker/v1"
	ws "go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/neaptide-dev/neaptide/internal/sidecar/ledger"
	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
)

const patience = time.Minute

// rig is a sidecar between a gRPC client and a server that knows only the methods that a test gives it.
type rig struct {
	*testing.T
	sidecar         *Sidecar
	server          *grpc.Server
	conn            *grpc.ClientConn
	api             ws.WorkflowServiceClient
	listen, kubelet string
	terminate       func()
	exited          chan struct{}
	handlers        sync.Map
}

func newRig(t *testing.T, creds Credentials, options ...grpc.ServerOption) *rig {
	t.Parallel()
	r := &rig{T: t, exited: make(chan struct{})}
	listen := func() net.Listener {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		return listener
	}
	temporal, workers, kubelet := listen(), listen(), listen()
	r.listen, r.kubelet = workers.Addr().String(), kubelet.Addr().String()
	r.server = grpc.NewServer(append(options, grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		method, _ := grpc.Method(stream.Context())
		if handler, ok := r.handlers.Load(path.Base(method)); ok {
			return handler.(func(grpc.ServerStream) error)(stream)
		}
		return status.Error(codes.Unimplemented, "no such method")
	}))...)
	go func() { _ = r.server.Serve(temporal) }()

	var err error
	r.sidecar, err = New(Config{Address: temporal.Addr().String(), Credentials: creds, DrainTimeout: time.Hour, HostName: "pod-a", Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	r.sidecar.drainStartWait, r.sidecar.reporter.firstReportWait = 100*time.Millisecond, patience
	ctx, terminate := context.WithCancel(context.Background())
	r.terminate = terminate
	go func() {
		defer close(r.exited)
		assert.NoError(t, r.sidecar.Serve(ctx, workers, kubelet))
	}()
	r.conn, err = grpc.NewClient(r.listen, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.UseCompressor(gzip.Name)))
	require.NoError(t, err)
	r.api = ws.NewWorkflowServiceClient(r.conn)
	_, _ = r.api.GetSystemInfo(t.Context(), &ws.GetSystemInfoRequest{})
	t.Cleanup(func() {
		_ = r.conn.Close()
		r.until(func() bool { return !r.sidecar.connected() })
		terminate()
		<-r.exited
		r.server.Stop()
	})
	return r
}

func (r *rig) until(condition func() bool) {
	r.Helper()
	require.Eventually(r, condition, patience, 10*time.Millisecond)
}

func handle[Request any](r *rig, method string, f func(context.Context, *Request) (proto.Message, error)) {
	r.handlers.Store(method, func(stream grpc.ServerStream) error {
		request := new(Request)
		if err := stream.RecvMsg(request); err != nil {
			return err
		}
		response, err := f(stream.Context(), request)
		if err != nil {
			return err
		}
		return stream.SendMsg(response)
	})
}

func (r *rig) answers(method string, response proto.Message, err error) {
	handle(r, method, func(context.Context, *emptypb.Empty) (proto.Message, error) { return response, err })
}

func (r *rig) pollActivity() string {
	response, err := r.api.PollActivityTaskQueue(r.Context(), &ws.PollActivityTaskQueueRequest{Namespace: "shop", Identity: "me", TaskQueue: &taskqueuepb.TaskQueue{Name: "jobs"}})
	assert.NoError(r, err)
	return string(response.GetTaskToken())
}

func (r *rig) completeActivity(token string) error {
	_, err := r.api.RespondActivityTaskCompleted(r.Context(), &ws.RespondActivityTaskCompletedRequest{TaskToken: []byte(token)})
	return err
}

func (r *rig) waitsFor() string { return r.sidecar.progress().String() }

func TestACallPassesWithAllThatGoesWithIt(t *testing.T) {
	r := newRig(t, Credentials{})
	for _, method := range []string{ws.WorkflowService_SignalWorkflowExecution_FullMethodName, "/some.Service/Unknown"} {
		failure, err := status.New(codes.Aborted, "100% ünusual").WithDetails(wrapperspb.String("detail"))
		require.NoError(t, err)
		handle(r, path.Base(method), func(ctx context.Context, request *wrapperspb.StringValue) (proto.Message, error) {
			if request.GetValue() == "fail" {
				return nil, failure.Err()
			}
			deadline, _ := ctx.Deadline()
			assert.WithinDuration(t, time.Now().Add(time.Hour), deadline, patience)
			assert.Equal(t, []string{"\x00", "\xff"}, metadata.ValueFromIncomingContext(ctx, "trace-bin"))
			stream := grpc.ServerTransportStreamFromContext(ctx)
			assert.Equal(t, gzip.Name, stream.(interface{ RecvCompress() string }).RecvCompress())
			return request, errors.Join(stream.SetHeader(metadata.Pairs("first", "1")), stream.SetTrailer(metadata.Pairs("last", "2")))
		})
		ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(t.Context(), "trace-bin", "\x00", "trace-bin", "\xff"), time.Hour)
		var response wrapperspb.StringValue
		var header, trailer metadata.MD
		require.NoError(t, r.conn.Invoke(ctx, method, wrapperspb.String("hello"), &response, grpc.Header(&header), grpc.Trailer(&trailer)))
		assert.Equal(t, "hello", response.GetValue())
		assert.Equal(t, []string{"1"}, header["first"])
		assert.NotContains(t, header, "date")
		assert.Equal(t, []string{"2"}, trailer["last"])

		err = r.conn.Invoke(ctx, method, wrapperspb.String("fail"), &response)
		assert.True(t, proto.Equal(failure.Proto(), status.Convert(err).Proto()), err)
		cancel()
	}
}

func TestAStreamPassesAsItsPartsArrive(t *testing.T) {
	r := newRig(t, Credentials{})
	r.handlers.Store("Chat", func(stream grpc.ServerStream) error {
		for {
			var part wrapperspb.StringValue
			if stream.RecvMsg(&part) != nil {
				return status.Error(codes.OutOfRange, "the end")
			}
			_ = stream.SendMsg(&part)
		}
	})
	stream, err := r.conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/some.Service/Chat")
	require.NoError(t, err)
	var part wrapperspb.StringValue
	for _, text := range []string{"one", "two"} {
		require.NoError(t, stream.SendMsg(wrapperspb.String(text)))
		require.NoError(t, stream.RecvMsg(&part))
		assert.Equal(t, text, part.GetValue())
	}
	require.NoError(t, stream.CloseSend())
	assert.Equal(t, codes.OutOfRange, status.Code(stream.RecvMsg(&part)))
}

func TestAServerThatIsDownIsUnavailable(t *testing.T) {
	r := newRig(t, Credentials{})
	r.server.Stop()
	assert.Equal(t, codes.Unavailable, status.Code(r.completeActivity("a")))
	assert.Equal(t, codes.Unavailable, status.Code(r.conn.Invoke(t.Context(), "/some.Service/Unknown", &emptypb.Empty{}, &emptypb.Empty{})))
}

// This server keeps no heartbeats, and does not know ShutdownWorker.
func TestADrainDeliversWhatAnOpenPollBringsAndWaitsForItsResult(t *testing.T) {
	r := newRig(t, Credentials{})
	arrived, release, delivered := make(chan time.Duration, 2), make(chan struct{}), make(chan string)
	handle(r, "PollActivityTaskQueue", func(ctx context.Context, _ *emptypb.Empty) (proto.Message, error) {
		deadline, _ := ctx.Deadline()
		arrived <- time.Until(deadline)
		<-release
		return &ws.PollActivityTaskQueueResponse{TaskToken: []byte("a")}, nil
	})
	go func() { delivered <- r.pollActivity() }()
	timeout := <-arrived
	assert.True(t, timeout > 0 && timeout <= pollTimeout, timeout)

	drained := make(chan error)
	go func() { drained <- Drain(t.Context(), r.listen) }()
	<-r.sidecar.draining
	assert.Empty(t, r.pollActivity())
	assert.Empty(t, arrived)
	close(release)
	assert.Equal(t, "a", <-delivered)

	r.answers("RespondActivityTaskCompleted", nil, status.Error(codes.Unavailable, "try again"))
	require.Error(t, r.completeActivity("a"))
	assert.Equal(t, "1 activity", r.waitsFor())
	r.answers("RespondActivityTaskCompleted", &emptypb.Empty{}, nil)
	require.NoError(t, r.completeActivity("a"))
	require.NoError(t, <-drained)
}

func TestEagerTasksAreCountedAndADrainAsksForNone(t *testing.T) {
	r := newRig(t, Credentials{})
	handle(r, "StartWorkflowExecution", func(_ context.Context, request *ws.StartWorkflowExecutionRequest) (proto.Message, error) {
		if !request.GetRequestEagerExecution() {
			return &ws.StartWorkflowExecutionResponse{}, nil
		}
		return &ws.StartWorkflowExecutionResponse{EagerWorkflowTask: &ws.PollWorkflowTaskQueueResponse{TaskToken: []byte("t")}}, nil
	})
	handle(r, "RespondWorkflowTaskCompleted", func(_ context.Context, request *ws.RespondWorkflowTaskCompletedRequest) (proto.Message, error) {
		response := &ws.RespondWorkflowTaskCompletedResponse{}
		if request.GetReturnNewWorkflowTask() {
			response.WorkflowTask = &ws.PollWorkflowTaskQueueResponse{TaskToken: []byte("t")}
		}
		for _, command := range request.GetCommands() {
			if command.GetScheduleActivityTaskCommandAttributes().GetRequestEagerExecution() {
				response.ActivityTasks = append(response.ActivityTasks, &ws.PollActivityTaskQueueResponse{TaskToken: []byte(rand.Text())})
			}
		}
		return response, nil
	})
	start := func() {
		_, err := r.api.StartWorkflowExecution(t.Context(), &ws.StartWorkflowExecutionRequest{RequestEagerExecution: true})
		require.NoError(t, err)
	}
	complete := func() {
		_, err := r.api.RespondWorkflowTaskCompleted(t.Context(), eagerCompletion(true, true, false))
		require.NoError(t, err)
	}
	start()
	assert.Equal(t, "1 workflow task", r.waitsFor())
	complete()
	assert.Equal(t, "2 activities, 1 workflow task", r.waitsFor())
	r.sidecar.beginDrain()
	complete()
	start()
	assert.Equal(t, "2 activities", r.waitsFor())
}

func TestHeartbeatsBeginBeforeTheFirstTaskAndFollowTheDrain(t *testing.T) {
	r := newRig(t, Credentials{})
	heartbeats := make(chan *workerpb.WorkerHeartbeat, 100)
	handle(r, "RecordWorkerHeartbeat", func(_ context.Context, request *ws.RecordWorkerHeartbeatRequest) (proto.Message, error) {
		heartbeats <- request.GetWorkerHeartbeat()[0]
		return &emptypb.Empty{}, nil
	})
	next := func(state enumspb.WorkerStatus) *workerpb.WorkerHeartbeat {
		for h := range heartbeats {
			if h.GetStatus() == state {
				return h
			}
		}
		return nil
	}
	r.answers("PollActivityTaskQueue", &ws.PollActivityTaskQueueResponse{TaskToken: []byte("a")}, nil)
	r.answers("RespondActivityTaskFailed", &emptypb.Empty{}, nil)
	r.pollActivity()
	first := next(enumspb.WORKER_STATUS_RUNNING)
	assert.Zero(t, first.GetActivityTaskSlotsInfo().GetCurrentUsedSlots())
	assert.EqualValues(t, 1, first.GetActivityPollerInfo().GetCurrentPollers())
	assert.Nil(t, first.GetWorkflowTaskSlotsInfo())

	r.terminate()
	draining := next(enumspb.WORKER_STATUS_SHUTTING_DOWN)
	assert.EqualValues(t, 1, draining.GetActivityTaskSlotsInfo().GetCurrentUsedSlots())
	assert.Equal(t, first.GetWorkerInstanceKey(), draining.GetWorkerInstanceKey())

	_, err := r.api.RespondActivityTaskFailed(t.Context(), &ws.RespondActivityTaskFailedRequest{TaskToken: []byte("a")})
	require.NoError(t, err)
	for draining.GetActivityTaskSlotsInfo().GetTotalFailedTasks() == 0 {
		draining = next(enumspb.WORKER_STATUS_SHUTTING_DOWN)
	}
	assert.EqualValues(t, 1, draining.GetActivityTaskSlotsInfo().GetLastIntervalFailureTasks())
	assert.Zero(t, next(enumspb.WORKER_STATUS_SHUTTING_DOWN).GetActivityTaskSlotsInfo().GetLastIntervalProcessedTasks())

	require.NoError(t, r.conn.Close())
	next(enumspb.WORKER_STATUS_SHUTDOWN)
	<-r.exited
}

func TestADrainLeavesAQueueThatAnotherWorkerPolls(t *testing.T) {
	r := newRig(t, Credentials{})
	r.answers("PollActivityTaskQueue", &ws.PollActivityTaskQueueResponse{TaskToken: []byte("a")}, nil)
	r.answers("DescribeTaskQueue", &ws.DescribeTaskQueueResponse{Pollers: []*taskqueuepb.PollerInfo{{Identity: "me", LastAccessTime: timestamppb.Now()}}}, nil)
	r.pollActivity()
	served := func() bool {
		response, err := r.api.PollActivityTaskQueue(t.Context(), &ws.PollActivityTaskQueueRequest{Namespace: "shop", Identity: "me", TaskQueue: &taskqueuepb.TaskQueue{Name: "files-pod-a"}})
		require.NoError(t, err)
		return len(response.GetTaskToken()) > 0
	}
	r.sidecar.beginDrain()
	require.True(t, served())
	r.sidecar.inquire(t.Context())
	assert.True(t, served())
	r.answers("DescribeTaskQueue", &ws.DescribeTaskQueueResponse{Pollers: []*taskqueuepb.PollerInfo{{Identity: "other", LastAccessTime: timestamppb.Now()}}}, nil)
	r.until(func() bool { return !served() })
}

func TestThePortThatOtherPodsReachCannotBeginADrain(t *testing.T) {
	r := newRig(t, Credentials{})
	answers := map[string]string{}
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		for _, target := range []string{sidecarapi.StartedPath, sidecarapi.DrainedPath, drainPath, ws.WorkflowService_GetSystemInfo_FullMethodName} {
			request, err := http.NewRequestWithContext(t.Context(), method, "http://"+r.kubelet+target, nil)
			require.NoError(t, err)
			response, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			if text, _ := io.ReadAll(response.Body); response.StatusCode == http.StatusOK {
				answers[method+" "+target] = string(text)
			}
			require.NoError(t, response.Body.Close())
		}
	}
	assert.Equal(t, map[string]string{"GET /started": "started\n", "GET /drained": "no drain has begun\n"}, answers)
	require.ErrorContains(t, Drain(t.Context(), r.kubelet), "give the sidecar's own --listen")
	assert.Equal(t, ledger.Progress{}, r.sidecar.progress())
}

// selfSigned returns a certificate for temporal.test, and its key.
func selfSigned(t *testing.T, name string) (cert, key []byte) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, DNSNames: []string{"temporal.test"}, NotAfter: time.Now().Add(time.Hour)}
	cert, err = x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	require.NoError(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func TestCredentialsAreReadAgainAndBadOnesAreNotUsed(t *testing.T) {
	dir := t.TempDir()
	file := func(name string, content []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	serverCert, serverKey := selfSigned(t, "temporal")
	pair, err := tls.X509KeyPair(serverCert, serverKey)
	require.NoError(t, err)
	cert, key := selfSigned(t, "old")
	r := newRig(t,
		Credentials{ServerName: "temporal.test", CAFile: file("ca", serverCert), CertFile: file("cert", cert), KeyFile: file("key", key), APIKeyFile: file("token", []byte("one\n"))},
		grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert})))
	handle(r, "DescribeNamespace", func(ctx context.Context, _ *emptypb.Empty) (proto.Message, error) {
		client, _ := peer.FromContext(ctx)
		headers, _ := metadata.FromIncomingContext(ctx)
		return nil, status.Error(codes.Aborted, fmt.Sprint(client.AuthInfo.(credentials.TLSInfo).State.PeerCertificates[0].Subject.CommonName, headers["authorization"], headers["temporal-namespace"]))
	})
	seen := func() string {
		_, err := r.api.DescribeNamespace(metadata.AppendToOutgoingContext(t.Context(), "authorization", "the worker's"), &ws.DescribeNamespaceRequest{Namespace: "shop"})
		return status.Convert(err).Message()
	}
	assert.Equal(t, "old[Bearer one] [shop]", seen())

	cert, key = selfSigned(t, "new")
	file("cert", cert)
	_, err = r.sidecar.upstream.reload()
	require.ErrorContains(t, err, "not a certificate and its key")
	assert.Equal(t, "old[Bearer one] [shop]", seen())

	file("key", key)
	file("token", []byte("two"))
	r.until(func() bool { return seen() == "new[Bearer two] [shop]" })
}
