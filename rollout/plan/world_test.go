package plan

import (
	"cmp"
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
	jobs    = temporal.QueueID{Name: "jobs", Type: temporal.Workflow}
	mail    = temporal.QueueID{Name: "mail", Type: temporal.Activity}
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
	polled []temporal.QueueID
	demand map[string]int32
	work   map[string]Work
	// room is the most pods that a pool can get.
	room   int32
	gates  map[string]temporal.RunState
	health Health
	// looks counts the reads of health.
	looks   int
	editPod func(*Pod)
	// editService changes the service that live pods would give.
	editService                    func(*Service)
	serviceErr, healthErr, workErr error

	// own is what each version says of itself.
	own map[string]Reading[temporal.Version]
	// routeInFlight keeps Temporal from applying a change of routing.
	routeInFlight bool
	// hpaLags lets each pool go by the higher of its old and its new ceiling, for one pass.
	hpaLags bool
	// ceilingEdits counts the changes to the ceilings of existing pools.
	ceilingEdits int
	// objectsStay makes every deletion of a build's objects fail.
	objectsStay bool
	// annotationsStay plays a crash before the annotations of answered controls are removed.
	annotationsStay bool

	routes  []temporal.Route
	events  []v1alpha1.Reason
	removal []Action
}

func newWorld(t *testing.T, edits ...func(*v1alpha1.WorkerRolloutSpec)) *world {
	w := &world{
		t: t, now: epoch, room: 1000, polled: []temporal.QueueID{jobs, mail},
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
					AfterPromotion: v1alpha1.NewDuration(10 * time.Minute),
				},
			},
		},
	}
	for _, edit := range edits {
		edit(&w.spec)
	}
	w.Identity, w.Routing = identity, temporal.Routing{Current: "v1", Manager: identity}
	w.apply("v1")
	w.Builds[0].Version = temporal.Version{Status: temporal.Current, EverRouted: true}
	w.run(5 * time.Second)
	w.events = nil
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
	b := Build{ID: id, Version: temporal.Version{Status: temporal.NotRegistered}}
	for _, pool := range w.spec.ResolvedPools() {
		b.Pools = append(b.Pools, Pool{Pool: pool, DeploymentName: id + "-" + pool.Name})
	}
	if old := w.build(id); old != nil {
		b = *old
	}
	if len(w.Builds) > 0 {
		b.Progress.Manager = w.Builds[0].Progress.Manager
	}
	b.Chosen, w.Target = true, id
	w.Builds = append([]Build{b}, slices.DeleteFunc(w.Builds, func(other Build) bool { return other.ID == id })...)
}

func (w *world) deploy(id string) { w.apply(id); w.run(15 * time.Second) }

// control sends a control, and returns its answer ten seconds later.
func (w *world) control(control v1alpha1.Control, value string) v1alpha1.ControlAnswer {
	w.t.Helper()
	w.Requests = []Request{{control, value}}
	w.run(time.Second)
	require.Len(w.t, w.plan.Replies, 1)
	answer := w.plan.Replies[0].ControlAnswer
	w.run(9 * time.Second)
	return answer
}

// ramping is a world in which v2 has just been given half of the traffic.
func ramping(t *testing.T, edits ...func(*v1alpha1.WorkerRolloutSpec)) *world {
	w := newWorld(t, append(edits, ramp(50))...)
	w.deploy("v2")
	require.Equal(t, "v2", w.Routing.Ramping)
	w.routes, w.events = nil, nil
	return w
}

func (w *world) delete(policy v1alpha1.DeletionPolicy) { w.Deletion, w.Target = policy, "" }

func (w *world) attempt() Attempt { return w.Builds[0].Progress.Attempt }

func withoutObjects(pools []Pool) (bare []Pool) {
	for _, pool := range pools {
		bare = append(bare, Pool{Pool: pool.Pool, DeploymentName: pool.DeploymentName})
	}
	return bare
}

func (w *world) drain(id string) {
	w.build(id).Version = temporal.Version{Status: temporal.Drained, EverRouted: true, DrainedAt: w.now}
}

func (w *world) replicas(id string) int32 { return w.build(id).Pools[0].Replicas }

func (w *world) requireReport(state State, reason v1alpha1.Reason) {
	w.t.Helper()
	require.Equal(w.t, reason, w.plan.Report.Cause.Reason, w.plan.Report.Cause.Message)
	require.Equal(w.t, state, w.plan.Report.State)
}

// run makes a pass each second.
func (w *world) run(span time.Duration) {
	w.t.Helper()
	for range span / time.Second {
		w.now = w.now.Add(time.Second)
		w.plan = Decide(w.now, &w.spec, w.observe())
		w.checkInvariants()
		w.carryOut()
	}
}

func (w *world) observe() Snapshot {
	s := w.Snapshot
	s.Builds = slices.Clone(s.Builds)
	if s.ObjectsUnread != nil {
		for i, b := range s.Builds {
			s.Builds[i].HasObjects, s.Builds[i].Pools = false, withoutObjects(b.Pools)
		}
	}
	if s.Unread.IsSet() {
		s.Routing = temporal.Routing{}
		return s
	}
	if NeedsWayBack(s) != "" {
		service := Service{TargetQueues: w.polled}
		w.editService(&service)
		s.WayBack = Read(service, w.serviceErr)
	}
	needs := TargetNeeds(w.now, &w.spec, s)
	if needs.Service {
		service := Service{TargetQueues: w.polled}
		if w.Routing.Current != "" {
			service.CurrentQueues = []temporal.QueueID{jobs, mail}
		}
		for _, q := range w.polled {
			service.Pollers = append(service.Pollers, Poller{temporal.Poller{Identity: "1@pod", BuildID: w.Target, LastAccess: w.now}, q})
		}
		w.editService(&service)
		s.Service = Read(service, w.serviceErr)
	}
	if c := needs.Comparison; c != nil && (needs.Service || !c.SideBySide) && w.serviceErr == nil {
		s.Health = Read(w.health, w.healthErr)
		w.looks++
	}
	if needs.ChecksOf == "" {
		s.Checks = nil
	}
	runs := GateRuns(w.now, &w.spec, s)
	for i := range runs {
		runs[i].State = w.gates[runs[i].WorkflowID]
	}
	s.Gates = Read(runs, nil)
	for _, id := range NeedsVersion(s) {
		s.build(id).OwnVersion = w.own[id]
	}
	for _, id := range NeedsWork(w.now, &w.spec, s) {
		s.build(id).Work = Read(w.work[id], w.workErr)
	}
	return s
}

func (w *world) checkInvariants() {
	hindered := w.Obstacle.IsSet() || w.Unread.IsSet()
	require.False(w.t, hindered && len(w.plan.StartGates) > 0, "a gate starts under an obstacle")
	for i, d := range w.plan.Builds {
		b := w.Builds[i]
		isTarget := b.ID == w.Target
		for j, pool := range d.Pools {
			for _, n := range []int32{pool.Floor, pool.InitialReplicas} {
				require.True(w.t, n == 0 || (n >= b.Pools[j].Scaling.MinCount && n <= b.Pools[j].Scaling.MaxReplicas), "%s is given %d pods", b.ID, n)
			}
			if pool.Ceiling > 0 {
				require.LessOrEqual(w.t, max(pool.Floor, pool.InitialReplicas, b.Pools[j].Scaling.MinCount), pool.Ceiling, b.ID)
				require.LessOrEqual(w.t, pool.Ceiling, b.Pools[j].Scaling.MaxReplicas, b.ID)
				require.True(w.t, pool.Ceiling >= b.Pools[j].Replicas || b.Pools[j].Scaling.AllowPacking, "the ceiling of %s takes its pods", b.ID)
			}
			if isTarget && b.ID != w.Routing.Current && d.Progress.Attempt.Phase != Failed {
				require.True(w.t, pool.Target && pool.InitialReplicas > 0, "the target may fall to zero")
			}
		}
		if d.Action == Purge {
			require.Equal(w.t, v1alpha1.DeletionForce, w.Deletion)
			continue
		}
		require.False(w.t, (hindered || b.Damage.IsSet()) && d.Action > Update, "objects of %s are created or deleted under an obstacle", b.ID)
		if d.Action >= DeleteObjects {
			require.False(w.t, isTarget || w.Routing.Routes(b.ID) || b.hasPods() || w.work[b.ID] != Work{} || w.workErr != nil, "%s is deleted in use", b.ID)
		}
	}
	if route := w.plan.Route; route != nil {
		require.True(w.t, w.Routing.Manager == identity || w.plan.Claim, "routing without the manager identity")
		require.True(w.t, w.plan.Withdrawal || !hindered, "traffic is given under an obstacle")
		if route.BuildID != "" && !w.plan.Withdrawal {
			require.Equal(w.t, w.Target, route.BuildID)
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
		if d.Store {
			var err error
			b.Progress, err = DecodeProgress(d.Progress.Encode())
			require.NoError(w.t, err)
			b.Chosen, b.Changed, b.Lost = false, false, false
		}
		b.Pools = slices.Clone(b.Pools)
		for _, e := range d.Events {
			w.events = append(w.events, e.Reason)
		}
		for j := range b.Pools {
			if d.Action == Run || (d.Action == Update && b.Pools[j].HasDeployment && w.ObjectsUnread == nil) {
				w.scale(&b, &b.Pools[j], d.Pools[j])
			}
		}
		if d.Action == DeleteObjects && !w.objectsStay {
			b.HasObjects, b.Pools = false, withoutObjects(b.Pools)
		}
		if d.Action == DeleteRecord {
			b.Version = temporal.Version{Status: temporal.NotRegistered}
		}
		if d.Action >= DeleteObjects {
			w.removal = append(w.removal, d.Action)
		}
		if d.Action < DeleteRevision {
			left = append(left, b)
		}
	}
	w.Builds = left
	if !w.annotationsStay {
		w.Requests = nil
	}
	for _, run := range w.plan.StartGates {
		w.gates[run.WorkflowID] = temporal.Running
	}
	w.reroute()
}

func (w *world) scale(b *Build, pool *Pool, d PoolDecision) {
	demand := w.demand[b.ID]
	ceiling := cmp.Or(d.Ceiling, pool.Scaling.MaxReplicas)
	if pool.Ceiling != 0 && pool.Ceiling != ceiling {
		w.ceilingEdits++
	}
	inForce := ceiling
	if w.hpaLags {
		inForce = max(ceiling, pool.Ceiling)
	}
	pool.Ceiling = ceiling
	pods := max(demand, d.Floor)
	if pods > 0 || (d.Target && b.ID != w.Routing.Current) {
		pods = min(max(pods, pool.Scaling.MinCount), inForce)
	}
	b.HasObjects, pool.HasDeployment, pool.MarkedTarget, pool.Replicas = true, true, d.Target, pods
	pool.ReadyPods = min(pods, w.room)
	pool.Scale = Read(Scale{Pods: demand, Load: demand, Reason: v1alpha1.PoolWork}, nil)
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
	if route == nil || w.routeInFlight {
		return
	}
	w.routes, r.LastModifier = append(w.routes, *route), identity
	if route.Ramp {
		r.Ramping, r.Percent = route.BuildID, float32(route.Percent)
	} else if r.Current = route.BuildID; r.Ramping == r.Current {
		r.Ramping, r.Percent = "", 0
	}
	if b := w.build(route.BuildID); b != nil {
		b.Version = temporal.Version{Status: temporal.Draining, EverRouted: true} // What it reads as once the routing has moved on.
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
