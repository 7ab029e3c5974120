// Package plan decides what a WorkerRollout does next. It is pure: it turns the
// time, the spec and a snapshot of facts into every act of one pass.
package plan

import (
	"errors"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Snapshot is what one pass has seen of Kubernetes and Temporal.
type Snapshot struct {
	// Identity is this rollout's manager identity in Temporal.
	Identity string
	// Target is the ID of the build that should be Current. A spec that cannot be used
	// leaves the last target in place. There is none while the rollout is being deleted.
	Target string
	// ChangeCause is the user's word on the spec.
	ChangeCause string
	// Builds are newest first.
	Builds []Build
	// Requests are the controls that wait in annotations.
	Requests []Request
	Obstacle Obstacle
	// ObjectsUnread is why the builds' objects or the target's pods could not be read. It is an Obstacle too.
	ObjectsUnread error

	// Deletion is empty unless the rollout is being deleted.
	Deletion v1alpha1.DeletionPolicy
	// DepartureFailingSince is the first of an unbroken run of failed departures.
	DepartureFailingSince time.Time

	// Unread says why Temporal could not be read. All that follows is then unknown, and so is each build's Version.
	Unread Cause
	// Connection is the one through which Temporal answered.
	Connection *Connection
	// ObservingSince is when this process began to read Temporal without a break. No timer counts time before it.
	ObservingSince time.Time
	// AbsentSince is set while Temporal says that it does not know the worker deployment.
	AbsentSince time.Time
	Routing     temporal.Routing
	// Records counts the deployment's versions, ours or not.
	Records int

	// The readings below concern the target. They are taken only when TargetNeeds or GateRuns asks for them.
	Service Reading[Service]
	Gates   Reading[[]GateRun]
	Health  Reading[Health]
	// Checks are by name.
	Checks map[string]CheckResult
	// WayBack is the Service of the build that NeedsWayBack names, with its Wakers.
	WayBack Reading[Service]
	// ToMove are the next workflows of a move.
	ToMove Reading[[]temporal.Run]
}

// Obstacle is a fault outside the build, such as in the spec or the connection. While it
// lasts nothing is created, deleted or given traffic. Controls and rollback still work.
type Obstacle struct {
	Cause
	// Stalls means that waiting will not help.
	Stalls bool
}

// Reading is the result of a read that may have failed, or not have been made.
type Reading[T any] struct {
	value T
	err   error
	taken bool
}

// Read makes a Reading of a call's results.
func Read[T any](value T, err error) Reading[T] { return Reading[T]{value, err, true} }

var errNotRead = errors.New("its turn has not come yet")

// Get returns the value, or why there is none.
func (r Reading[T]) Get() (T, error) {
	if !r.taken {
		return r.value, errNotRead
	}
	return r.value, r.err
}

// Build is one build ID that the rollout runs.
type Build struct {
	ID         string
	Progress   Progress
	Pools      []Pool
	HasSidecar bool
	// HasObjects is true while any of its Kubernetes objects exists, beside the revision.
	HasObjects bool

	// Chosen means that the spec has just made it the target, or given it new templates.
	Chosen bool
	// Lost means that it has objects and no revision. Its Pools are those of its Deployments.
	Lost   bool
	Damage Damage

	// Version is the deployment's summary of it.
	Version temporal.Version
	// OwnVersion is read only when NeedsVersion asks for it, and Work when NeedsWork does.
	OwnVersion Reading[temporal.Version]
	Work       Reading[Work]
	// Pinned counts its open pinned workflows. Unless a move concerns it, the count can be a minute old, and serves only the status.
	Pinned Reading[int64]
	// Overridden is read while its progress has MovedIn.
	Overridden Reading[Overridden]
}

// Damage says why a build's revision cannot be read. Its Progress is then unknown.
type Damage struct {
	Cause
	// Whole means that its pools cannot be read either. Pools are then those of its Deployments.
	Whole bool
}

// Work is what deleting a build would strand.
type Work struct {
	PinnedWorkflows int64
	Backlog         bool
	// StoppingPods are being deleted, and may still run tasks. Their Deployment no longer counts them.
	StoppingPods int
}

// Pool is one pool of one build.
type Pool struct {
	// Pool has its Scaling and PodReplacement set.
	v1alpha1.Pool

	// DeploymentName is set whether or not the Deployment exists.
	DeploymentName string
	HasDeployment  bool
	// Replicas is the Deployment's spec. LivePods, ReadyPods and OldPods, which have an earlier template, come from its status.
	Replicas, LivePods, ReadyPods, OldPods int32
	// StatusLags is true from a change to the Deployment until its status shows it.
	StatusLags bool
	// Outdated means that the Deployment is due another pod template, and Edited that someone has changed the one that it has.
	Outdated, Edited bool
	// CreateError is why the Deployment cannot create pods, such as a quota.
	CreateError string
	// ReplicaSets are those with pods. They are read only if all pods are old.
	ReplicaSets []ReplicaSet

	// Ceiling is the ScaledObject's maxReplicaCount, or 0 if there is no ScaledObject.
	Ceiling int32
	// MarkedTarget is true if the ScaledObject asks the scaler for a target's floor.
	MarkedTarget bool
	// AwaitingKEDASince is the ScaledObject's creation time, until KEDA has given it an HPA.
	AwaitingKEDASince time.Time
	// KEDAError is KEDA's own word on why it has not.
	KEDAError string

	Scale Reading[Scale]
	// Pods are read only for the build that Needs names.
	Pods []Pod
}

// ReplicaSet is one of a Deployment's.
type ReplicaSet struct {
	Name, ResourceVersion string
	Replicas              int32
	// NotedReplicas is its note of the Deployment's size, or empty.
	NotedReplicas string
}

// Scale is what the scaler makes of a pool's work. It leaves out the floors that the plan itself sets.
type Scale struct {
	// Pods is what the work needs, with the scale-down window, and Load what it needs at this moment.
	Pods, Load int32
	// Held is how many pods stay only because they are not known to be safe to stop.
	Held int32
	// BacklogAge is how long the oldest task has waited.
	BacklogAge time.Duration
	Reason     v1alpha1.PoolReason
	// Drained is true if the version itself said so in the scaler's latest sample.
	Drained bool
}

// Pod is a pod that is not being deleted.
type Pod struct {
	Name string
	// ReadySince is zero if the pod is not ready.
	ReadySince time.Time
	// StartedAt is the latest start of any of its containers.
	StartedAt time.Time
	// Restarts is the most that any of its containers has had.
	Restarts int32
	// Crash says how a container last ended, if one has. RunningAgainSince is zero while it is down.
	Crash             string
	RunningAgainSince time.Time
	Unschedulable     bool
	// Problem is Kubernetes' word on why the pod is not ready.
	Problem string
}

func (s Snapshot) build(id string) *Build {
	if i := slices.IndexFunc(s.Builds, func(b Build) bool { return b.ID == id }); i >= 0 {
		return &s.Builds[i]
	}
	return nil
}

// hasPods also counts pods that work needs and KEDA has yet to make.
func (b Build) hasPods() bool {
	return slices.ContainsFunc(b.Pools, func(p Pool) bool {
		scale, err := p.Scale.Get()
		return p.Replicas > 0 || p.LivePods > 0 || (err == nil && scale.Pods > 0)
	})
}

// backlogAge returns the longest of its pools', and whether all are known.
func (b Build) backlogAge() (age time.Duration, known bool) {
	known = true
	for _, p := range b.Pools {
		scale, err := p.Scale.Get()
		age, known = max(age, scale.BacklogAge), known && err == nil
	}
	return age, known
}

// WithLiveSettings returns the pools of a revision with the spec's present
// settings. Templates, queues and gang size belong to the build, and stay.
// A pool that the spec no longer has takes only the limits on growth, from its heir.
func WithLiveSettings(stored, live []v1alpha1.Pool) []v1alpha1.Pool {
	pools := slices.Clone(stored)
	for i, pool := range pools {
		j := slices.IndexFunc(live, func(p v1alpha1.Pool) bool { return p.Name == pool.Name })
		if len(stored) == 1 && len(live) == 1 {
			j = 0
		}
		if j < 0 {
			if heir, ok := heirOf(pool, live); ok {
				scaling := *pool.Scaling
				scaling.MaxScaleUp, scaling.MaxTotalReplicas = heir.Scaling.MaxScaleUp, heir.Scaling.MaxTotalReplicas
				pools[i].Scaling = &scaling
			}
			continue
		}
		scaling := *live[j].Scaling
		scaling.MinCount = pool.Scaling.MinCount
		scaling.MaxReplicas = max(scaling.MaxReplicas, scaling.MinCount)
		pools[i].Scaling, pools[i].PodReplacement = &scaling, live[j].PodReplacement
	}
	return pools
}

// heirOf returns the pool that does the work of an older build's: the one of its name, or else
// the first that shares a queue with it, or else the first. It fails only if there are no pools.
func heirOf(old v1alpha1.Pool, pools []v1alpha1.Pool) (v1alpha1.Pool, bool) {
	if len(pools) == 0 {
		return v1alpha1.Pool{}, false
	}
	i := slices.IndexFunc(pools, func(p v1alpha1.Pool) bool { return p.Name == old.Name })
	if i < 0 {
		i = slices.IndexFunc(pools, func(p v1alpha1.Pool) bool { return slices.ContainsFunc(old.TaskQueues, Pool{Pool: p}.lists) })
	}
	return pools[max(i, 0)], true
}
