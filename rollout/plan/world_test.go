package plan

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

const identity = "neaptide/shop/orders"

var (
	epoch   = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	errDown = errors.New("the read failed")
	jobs    = Queue{"jobs", temporal.Workflow}
	mail    = Queue{"mail", "activity"}
)

// world plays Kubernetes, KEDA and Temporal for the planner, and checks the
// invariants on every plan. It starts with v1 Current and asleep.
type world struct {
	Snapshot
	t    *testing.T
	now  time.Time
	spec v1alpha1.WorkerRolloutSpec
	plan Plan // the latest

	// polled are the queues that new builds poll, and demand the pods that each build's work needs.
	polled []Queue
	demand map[string]int32
	work   map[string]Work
	// room is the most pods that a pool can get.
	room    int32
	gates   map[string]temporal.RunState
	health  Health
	editPod func(*Pod)
	// editService changes the service that live pods would give.
	editService                    func(*Service)
	serviceErr, healthErr, workErr error

	routes  []Route
	events  []Reason
	removal []Action
}

func newWorld(t *testing.T, edits ...func(*v1alpha1.WorkerRolloutSpec)) *world {
	w := &world{
		t: t, now: epoch, room: 1000, polled: []Queue{jobs, mail},
		demand: map[string]int32{}, work: map[string]Work{}, gates: map[string]temporal.RunState{},
		editPod: func(*Pod) {}, editService: func(*Service) {},
		spec: v1alpha1.WorkerRolloutSpec{
			Pools:   []v1alpha1.Pool{{Name: v1alpha1.DefaultPool}},
			Scaling: v1alpha1.Scaling{MinCount: 1, MaxReplicas: 20, Cooldown: v1alpha1.NewDuration(5 * time.Minute)},
			Sunset:  v1alpha1.Sunset{DeleteDelay: v1alpha1.NewDuration(time.Minute)},
			Rollout: v1alpha1.Rollout{
				Strategy: v1alpha1.AllAtOnce, ProgressDeadline: v1alpha1.NewDuration(10 * time.Minute), RollbackWindow: v1alpha1.NewDuration(time.Hour),
				Analysis: v1alpha1.Analysis{
					MaxFailureIncrease: new(int32(10)), MinSample: 20, MinStuckWorkflows: 3, LostPollersTimeout: v1alpha1.NewDuration(time.Minute),
				},
			},
		},
	}
	for _, edit := range edits {
		edit(&w.spec)
	}
	w.Identity, w.Routing = identity, Routing{Current: "v1", Manager: identity}
	w.apply("v1")
	w.Builds[0].Version = Version{Status: temporal.Current, EverRouted: true}
	w.run(5 * time.Second)
	return w
}

// ramp is a Progressive strategy whose steps last two minutes.
func ramp(percents ...int32) func(*v1alpha1.WorkerRolloutSpec) {
	return func(s *v1alpha1.WorkerRolloutSpec) {
		s.Rollout.Strategy = v1alpha1.Progressive
		for _, percent := range percents {
			s.Rollout.Steps = append(s.Rollout.Steps, v1alpha1.Step{RampPercentage: percent, PauseDuration: v1alpha1.NewDuration(2 * time.Minute)})
		}
	}
}

func gated(s *v1alpha1.WorkerRolloutSpec) { s.Rollout.Gate = &v1alpha1.Gate{WorkflowType: "Smoke"} }

// apply makes a build the target.
func (w *world) apply(id string) {
	b := Build{ID: id, Version: Version{Status: temporal.NotRegistered}}
	for _, pool := range w.spec.ResolvedPools() {
		b.Pools = append(b.Pools, Pool{Pool: pool, DeploymentName: id + "-" + pool.Name})
	}
	if old := w.build(id); old != nil {
		b = *old
	}
	var custody Manager
	if len(w.Builds) > 0 {
		custody = w.Builds[0].Progress.Manager
	}
	b.Progress = b.Progress.Retarget(w.now, w.spec.Rollout, custody)
	w.Builds = append([]Build{b}, slices.DeleteFunc(w.Builds, func(other Build) bool { return other.ID == id })...)
}

func (w *world) deploy(id string) { w.apply(id); w.run(15 * time.Second) }

func (w *world) control(control v1alpha1.Control, buildID string) Reason {
	target := &w.Builds[0]
	progress, events := Control(w.now, w.spec.Rollout.Strategy, target.ID, target.Progress, []Request{{control, buildID}})
	target.Progress, _ = Control(w.now, w.spec.Rollout.Strategy, target.ID, progress, nil)
	w.run(10 * time.Second)
	return events[0].Reason
}

func (w *world) drain(id string) {
	w.build(id).Version = Version{Status: temporal.Drained, EverRouted: true, DrainedAt: w.now}
}

func (w *world) replicas(id string) int32 { return w.build(id).Pools[0].Replicas }

func (w *world) requireReport(phase Phase, reason Reason) {
	w.t.Helper()
	require.Equal(w.t, reason, w.plan.Report.Cause.Reason, w.plan.Report.Cause.Message)
	require.Equal(w.t, phase, w.plan.Report.Phase)
}

// run makes a pass each second.
func (w *world) run(span time.Duration) {
	w.t.Helper()
	for range span / time.Second {
		if w.now = w.now.Add(time.Second); len(w.Builds) == 0 {
			return
		}
		snapshot := w.observe()
		w.plan = Decide(w.now, &w.spec, snapshot)
		w.checkInvariants()
		w.carryOut()
	}
}

func (w *world) observe() Snapshot {
	s := w.Snapshot
	s.Builds = slices.Clone(s.Builds)
	needs := TargetNeeds(w.now, &w.spec, s)
	if needs.Service {
		service := Service{TargetQueues: w.polled}
		if w.Routing.Current != "" {
			service.CurrentQueues = []Queue{jobs, mail}
		}
		for _, q := range w.polled {
			service.Pollers = append(service.Pollers, Poller{Queue: q, Identity: "1@pod", LastAccess: w.now})
		}
		w.editService(&service)
		s.Service = Read(service, w.serviceErr)
	}
	if needs.Health && needs.Service && w.serviceErr == nil {
		s.Health = Read(w.health, w.healthErr)
	}
	runs := GateRuns(w.now, &w.spec, s)
	for i := range runs {
		runs[i].State = w.gates[runs[i].WorkflowID]
	}
	s.Gates = Read(runs, nil)
	for _, id := range NeedsWork(w.now, &w.spec, s) {
		s.build(id).Work = Read(w.work[id], w.workErr)
	}
	return s
}

func (w *world) checkInvariants() {
	for i, d := range w.plan.Builds {
		b := w.Builds[i]
		isTarget := i == 0 && !w.Deleting
		for j, pool := range d.Pools {
			gang := b.Pools[j].Scaling.MinCount
			for _, n := range []int32{pool.Floor, pool.InitialReplicas, pool.MinReplicaCount} {
				require.True(w.t, n == 0 || (n >= gang && n <= b.Pools[j].Scaling.MaxReplicas), "%s is given %d pods", b.ID, n)
			}
			if isTarget && b.ID != w.Routing.Current && !d.Progress.Attempt.Failure.IsSet() {
				require.True(w.t, pool.Target && pool.InitialReplicas > 0, "the target may fall to zero")
			}
		}
		if d.Action >= DeleteObjects {
			routed := b.ID == w.Routing.Current || b.ID == w.Routing.Ramping
			require.False(w.t, isTarget || routed || b.Pools[0].Replicas > 0 || w.work[b.ID] != Work{} || w.workErr != nil, "%s is deleted in use", b.ID)
		}
	}
	if route := w.plan.Route; route != nil {
		require.True(w.t, w.Routing.Manager == identity || w.plan.Claim, "routing without the manager identity")
		if route.BuildID != "" {
			require.Equal(w.t, w.Builds[0].ID, route.BuildID)
			require.NoError(w.t, w.serviceErr, "traffic moves on a failed read")
			for _, pool := range w.Builds[0].Pools {
				require.GreaterOrEqual(w.t, len(pool.Pods), int(pool.Scaling.MinCount), "traffic moves to a build without pods")
			}
		}
	}
}

func (w *world) carryOut() {
	var left []Build
	for i, d := range w.plan.Builds {
		b := w.Builds[i]
		// Progress goes through its stored form, so every pass is also a restart.
		stored, err := json.Marshal(d.Progress)
		require.NoError(w.t, err)
		b.Progress, b.Pools = Progress{}, slices.Clone(b.Pools)
		require.NoError(w.t, json.Unmarshal(stored, &b.Progress))
		for _, e := range d.Events {
			w.events = append(w.events, e.Reason)
		}
		for j := range b.Pools {
			switch d.Action {
			case Run:
				w.scale(&b, &b.Pools[j], d.Pools[j])
			case DeleteObjects:
				b.Pools[j] = Pool{Pool: b.Pools[j].Pool}
			default:
			}
		}
		if d.Action == DeleteRecord {
			b.Version = Version{Status: temporal.NotRegistered}
		}
		if d.Action >= DeleteObjects {
			w.removal = append(w.removal, d.Action)
		}
		if d.Action != DeleteRevision {
			left = append(left, b)
		}
	}
	w.Builds = left
	for _, run := range w.plan.StartGates {
		w.gates[run.WorkflowID] = temporal.Running
	}
	w.reroute()
}

func (w *world) scale(b *Build, pool *Pool, d PoolDecision) {
	scale := Scale{Wanted: w.demand[b.ID], Demand: w.demand[b.ID], Reason: "Work"}
	if d.Target && b.ID != w.Routing.Current && scale.Wanted < pool.Scaling.MinCount {
		scale.Wanted, scale.Reason = pool.Scaling.MinCount, "RolloutTarget"
	}
	if d.Floor > scale.Wanted {
		scale.Wanted, scale.Reason = d.Floor, "Floor"
	}
	pool.HasDeployment, pool.HasObjects, pool.Scale, pool.MinReplicaCount, pool.Replicas = true, true, Read(scale, nil), d.MinReplicaCount, 0
	if scale.Wanted > 0 {
		pool.Replicas = max(min(scale.Wanted, pool.Scaling.MaxReplicas), d.MinReplicaCount)
	}
	pool.Pods = slices.Clone(pool.Pods[:min(len(pool.Pods), int(min(pool.Replicas, w.room)))])
	for len(pool.Pods) < int(min(pool.Replicas, w.room)) {
		pod := Pod{ReadySince: w.now, StartedAt: w.now}
		w.editPod(&pod)
		pool.Pods = append(pool.Pods, pod)
	}
	if pool.CreateError = ""; pool.Replicas > w.room {
		pool.CreateError = "exceeded quota"
	}
	if len(pool.Pods) > 0 && len(w.polled) > 0 && b.Version.Status == temporal.NotRegistered {
		b.Version.Status = temporal.Inactive
	}
}

func (w *world) reroute() {
	r := &w.Routing
	if w.plan.Claim {
		r.Manager = identity
	} else if w.plan.Release {
		r.Manager = ""
	}
	route := w.plan.Route
	if route == nil {
		return
	}
	w.routes, r.LastModifier = append(w.routes, *route), identity
	if route.Ramp {
		r.Ramping, r.Percent = route.BuildID, float32(route.Percent)
	} else if r.Current = route.BuildID; r.Ramping == r.Current {
		r.Ramping, r.Percent = "", 0
	}
	if b := w.build(route.BuildID); b != nil {
		b.Version = Version{Status: temporal.Draining, EverRouted: true} // What it reads as once the routing has moved on.
	}
}

func (w *world) endGates(state temporal.RunState) {
	for id, was := range w.gates {
		if was == temporal.Running {
			w.gates[id] = state
		}
	}
	w.run(10 * time.Second)
}
