package server

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

type inspector struct {
	pb.UnimplementedInspectorServer

	scaler *scaler.Scaler
}

func (i *inspector) Explain(ctx context.Context, request *pb.ExplainRequest) (*pb.ExplainResponse, error) {
	if !mayInspect(ctx) {
		return nil, status.Error(codes.PermissionDenied,
			"Explain shows every tenant, so it answers only on loopback or to a client with a certificate: use kubectl port-forward, or neaptide explain")
	}
	matches := func(wanted, value string) bool { return wanted == "" || wanted == value }
	reports := i.scaler.Reports(func(r scaler.Request) bool {
		return matches(request.GetNamespace(), r.Ref.Namespace) && matches(request.GetName(), r.Ref.Name) &&
			matches(request.GetWorkerDeploymentName(), r.Trigger.DeploymentName) && matches(request.GetBuildId(), r.Trigger.BuildID) &&
			(request.GetTaskQueue() == "" || slices.Contains(r.Trigger.TaskQueues, request.GetTaskQueue()))
	})
	if len(reports) == 0 && proto.Size(request) > 0 {
		return nil, status.Error(codes.NotFound,
			"this replica was asked about no such trigger in the last two minutes: send an empty request to list them all, or try another replica")
	}
	slices.SortFunc(reports, func(a, b scaler.Report) int {
		return cmp.Or(cmp.Compare(a.Ref.Namespace, b.Ref.Namespace), cmp.Compare(a.Ref.Name, b.Ref.Name))
	})
	response, now := &pb.ExplainResponse{}, time.Now()
	for _, report := range reports {
		response.Explanations = append(response.Explanations, explain(now, report))
	}
	return response, nil
}

// mayInspect does not take all of 127.0.0.0/8 for loopback: Istio's proxy passes other pods' calls on from 127.0.0.6.
func mayInspect(ctx context.Context) bool {
	caller, ok := peer.FromContext(ctx)
	if !ok {
		return false
	}
	tls, _ := caller.AuthInfo.(credentials.TLSInfo)
	address, _ := netip.ParseAddrPort(caller.Addr.String())
	return len(tls.State.VerifiedChains) > 0 || address.Addr() == netip.IPv6Loopback() || address.Addr() == netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

func explain(now time.Time, r scaler.Report) *pb.Explanation {
	e := &pb.Explanation{
		Namespace: r.Ref.Namespace, Name: r.Ref.Name, TemporalNamespace: r.Trigger.Namespace,
		WorkerDeploymentName: r.Trigger.DeploymentName, BuildId: r.Trigger.BuildID,
		Inputs: inputs(now, r.Sample), Settings: r.Trigger.Metadata(),
	}
	if d := r.Decision; r.Err == nil {
		e.Outcome = &pb.Explanation_Decision{Decision: &pb.Decision{Pods: &d.Pods, Reason: string(d.Reason), Message: d.Message, Demand: d.Demand, HeldPods: d.Held}}
	} else {
		e.Outcome = &pb.Explanation_Error{Error: r.Err.Error()}
	}
	return e
}

func inputs(now time.Time, s evidence.Sample) *pb.Inputs {
	in := &pb.Inputs{
		Status: string(s.Version.Status), OpenWorkflows: s.OpenWorkflows,
		QueuesRead: reading(now, s.Seen.Backlogs), PollersRead: reading(now, s.Seen.Pollers),
		WorkersRead: reading(now, s.Seen.Workers), OpenWorkflowsRead: reading(now, s.Seen.OpenWorkflows),
		ActivitiesRead: reading(now, s.Seen.Activities),
	}
	for _, worker := range s.Activities {
		in.ActivityWorkers = append(in.ActivityWorkers, worker.Identity)
	}
	for _, p := range s.Pool.Pods {
		in.Pods = append(in.Pods, &pb.Pod{Name: p.Name, Ready: p.Ready, DeletionCost: p.Cost})
	}
	for _, q := range slices.Concat(s.Queues, s.Declared) {
		if q.IsForSessions() && !q.Used {
			continue
		}
		in.Queues = append(in.Queues, &pb.Queue{
			Name: q.Name, Type: string(q.Type), Backlog: q.Backlog, BacklogAge: age(q.BacklogAge),
			AddRate: q.AddRate, DispatchRate: q.DispatchRate, Pollers: int32(len(q.Pollers)), RateLimit: q.RateLimit,
		})
	}
	for _, w := range s.LiveWorkers() {
		in.Workers = append(in.Workers, &pb.Worker{
			Identity: w.Identity, TaskQueue: w.TaskQueue, HeartbeatAge: age(now.Sub(w.HeartbeatAt)),
			WorkflowSlots: slots(w.Workflow), ActivitySlots: slots(w.Activity),
			LocalActivitySlots: slots(w.LocalActivity), NexusSlots: slots(w.Nexus), Sdk: strings.TrimSpace(w.SDK.Name + " " + w.SDK.Version),
		})
	}
	return in
}

func reading(now time.Time, c evidence.Coverage) *pb.Reading {
	if !c.Tried() {
		return nil
	}
	out := &pb.Reading{}
	if c.Began() {
		out.Age = age(now.Sub(c.Until))
	}
	if c.Err != nil {
		out.Error = c.Err.Error()
	} else if c.Unsupported {
		out.Error = temporal.ErrUnsupported.Error()
	}
	return out
}

func age(d time.Duration) *durationpb.Duration { return durationpb.New(d.Round(time.Millisecond)) }

func slots(s temporal.Slots) *pb.Slots {
	if s.Used+s.Total == 0 {
		return nil
	}
	return &pb.Slots{Used: s.Used, Total: s.Total}
}
