package sidecar

import (
	"context"
	"crypto/rand"
	"log/slog"
	"math"
	"sync"
	"time"

	deploymentpb "go.temporal.io/api/deployment/v1"
	enumspb "go.temporal.io/api/enums/v1"
	workerpb "go.temporal.io/api/worker/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/neaptide-dev/neaptide/internal/sidecar/ledger"
	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
	"github.com/neaptide-dev/neaptide/internal/temporal"
)

const (
	// firstReportWait is the longest that a worker's first poll waits for its first heartbeat.
	firstReportWait = 500 * time.Millisecond
	// unsupportedPause is the pause between two tries at a server that keeps no heartbeats.
	unsupportedPause = 5 * time.Minute
)

// reporter sends the ledger's reports to Temporal as worker heartbeats.
type reporter struct {
	record   func(func(*ledger.Ledger, time.Time))
	upstream *upstream
	log      *slog.Logger
	host     *workerpb.WorkerHostInfo
	version  string
	wake     chan struct{}

	firstReportWait time.Duration

	mu sync.Mutex // Guards next.
	// next is closed when the round that has not yet begun is over.
	next chan struct{}

	// Only run touches these.
	series     map[ledger.Worker]*series
	quietUntil time.Time
	failing    bool
}

// series is the heartbeats of one worker.
type series struct {
	key       string
	startedAt time.Time
	// sent is the last report that the server took.
	sent   ledger.Report
	sentAt time.Time
}

func (s *Sidecar) newReporter() *reporter {
	return &reporter{
		record: s.record, upstream: s.upstream, log: s.log, version: s.config.Version, firstReportWait: firstReportWait,
		host: &workerpb.WorkerHostInfo{HostName: s.config.HostName},
		wake: make(chan struct{}, 1), next: make(chan struct{}), series: map[ledger.Worker]*series{},
	}
}

// reportNow returns a channel that is closed once the present state has been sent, or that has failed.
func (r *reporter) reportNow() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.wake <- struct{}{}:
	default:
	}
	return r.next
}

func (r *reporter) reportAndWait(ctx context.Context) {
	select {
	case <-r.reportNow():
	case <-time.After(r.firstReportWait):
	case <-ctx.Done():
	}
}

// run ends by taking its workers off the server's list.
func (r *reporter) run(ctx context.Context) {
	ticker := time.NewTicker(sidecarapi.HeartbeatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-r.wake:
		case <-ctx.Done():
			r.send(context.WithoutCancel(ctx), time.Now(), nil, enumspb.WORKER_STATUS_SHUTDOWN)
			return
		}
		r.round(ctx)
	}
}

func (r *reporter) round(ctx context.Context) {
	r.mu.Lock()
	done := r.next
	r.next = make(chan struct{})
	r.mu.Unlock()
	defer close(done)

	var reports []ledger.Report
	var at time.Time
	state := enumspb.WORKER_STATUS_RUNNING
	r.record(func(l *ledger.Ledger, now time.Time) {
		if reports, at = l.Reports(now), now; l.Draining() {
			state = enumspb.WORKER_STATUS_SHUTTING_DOWN
		}
	})
	r.send(ctx, at, reports, state)
	r.record(func(l *ledger.Ledger, _ time.Time) { l.Sent(reports) })
}

// send also says SHUTDOWN for each worker that is no longer among the reports.
func (r *reporter) send(ctx context.Context, now time.Time, reports []ledger.Report, state enumspb.WorkerStatus) {
	if now.Before(r.quietUntil) {
		return
	}
	byNamespace := map[string][]*workerpb.WorkerHeartbeat{}
	previous := r.series
	r.series = make(map[ledger.Worker]*series, len(reports))
	for _, report := range reports {
		s := previous[report.Worker]
		if s == nil {
			s = &series{key: rand.Text(), startedAt: now, sentAt: now}
		}
		delete(previous, report.Worker)
		r.series[report.Worker] = s
		byNamespace[report.Namespace] = append(byNamespace[report.Namespace], r.heartbeat(now, s, report, state))
	}
	for worker, s := range previous {
		gone := r.heartbeat(now, s, ledger.Report{Worker: worker}, enumspb.WORKER_STATUS_SHUTDOWN)
		byNamespace[worker.Namespace] = append(byNamespace[worker.Namespace], gone)
	}
	for namespace, heartbeats := range byNamespace {
		request := &workflowservice.RecordWorkerHeartbeatRequest{Namespace: namespace, Identity: heartbeats[0].GetWorkerIdentity(), WorkerHeartbeat: heartbeats}
		err := r.upstream.invoke(ctx, workflowservice.WorkflowService_RecordWorkerHeartbeat_FullMethodName, namespace, request, &workflowservice.RecordWorkerHeartbeatResponse{})
		r.noteResult(ctx, now, err)
		for _, report := range reports {
			if s := r.series[report.Worker]; err == nil && report.Namespace == namespace {
				s.sent, s.sentAt = report, now
			}
		}
	}
}

func (r *reporter) noteResult(ctx context.Context, now time.Time, err error) {
	if status.Code(err) == codes.Unimplemented {
		r.quietUntil = now.Add(unsupportedPause)
	}
	if err != nil && !r.failing && ctx.Err() == nil {
		r.log.Warn("Cannot send heartbeats to Temporal. Drains do not need them, but the scaler will not see this pod's load", "error", err)
	}
	r.failing = err != nil
}

func (r *reporter) heartbeat(now time.Time, s *series, report ledger.Report, state enumspb.WorkerStatus) *workerpb.WorkerHeartbeat {
	h := &workerpb.WorkerHeartbeat{
		WorkerInstanceKey: s.key, WorkerIdentity: report.Identity, HostInfo: r.host, TaskQueue: report.TaskQueue,
		SdkName: temporal.SidecarSDK, SdkVersion: r.version, Status: state,
		StartTime: timestamppb.New(s.startedAt), HeartbeatTime: timestamppb.New(now),
		ElapsedSinceLastHeartbeat: durationpb.New(now.Sub(s.sentAt)),
	}
	if report.DeploymentName != "" {
		h.DeploymentVersion = &deploymentpb.WorkerDeploymentVersion{DeploymentName: report.DeploymentName, BuildId: report.BuildID}
	}
	info := func(kind ledger.Kind) (*workerpb.WorkerSlotsInfo, *workerpb.WorkerPollerInfo) {
		slots := report.Slots[kind]
		if !slots.Polled && slots.Used == 0 && slots.Processed == 0 {
			return nil, nil
		}
		return slotsInfo(slots, s.sent.Slots[kind]), &workerpb.WorkerPollerInfo{CurrentPollers: count32(slots.Polls)}
	}
	h.WorkflowTaskSlotsInfo, h.WorkflowPollerInfo = info(ledger.Workflow)
	h.ActivityTaskSlotsInfo, h.ActivityPollerInfo = info(ledger.Activity)
	h.NexusTaskSlotsInfo, h.NexusPollerInfo = info(ledger.Nexus)
	if h.WorkflowPollerInfo != nil {
		h.WorkflowStickyPollerInfo = &workerpb.WorkerPollerInfo{CurrentPollers: count32(report.Slots[ledger.Workflow].StickyPolls)}
	}
	return h
}

func slotsInfo(slots, before ledger.Slots) *workerpb.WorkerSlotsInfo {
	info := &workerpb.WorkerSlotsInfo{
		CurrentUsedSlots:      count32(slots.Used),
		CurrentAvailableSlots: -1, // The API's value for "unknown".
		TotalProcessedTasks:   count32(slots.Processed), LastIntervalProcessedTasks: count32(slots.Processed - before.Processed),
		TotalFailedTasks: count32(slots.Failed), LastIntervalFailureTasks: count32(slots.Failed - before.Failed),
	}
	if slots.Capacity > 0 {
		info.SlotSupplierKind, info.CurrentAvailableSlots = ledger.FixedSupplier, count32(slots.Capacity-slots.Used)
	} else if slots.Supplier != ledger.FixedSupplier {
		info.SlotSupplierKind = slots.Supplier
	}
	return info
}

func count32[N int | int64](n N) int32 { return int32(min(max(n, 0), math.MaxInt32)) }
