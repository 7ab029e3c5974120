package plan

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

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
	// KEDAError is KEDA's own word on why the ScaledObject is not ready.
	KEDAError string
	// KEDARefuses means that this is no failed poll: KEDA cannot set the object up.
	KEDARefuses bool
	// NoGrowth and NoShrink name an annotation by which someone has paused that.
	NoGrowth, NoShrink string
	// Triggers are the user's own that the ScaledObject has, and BuiltTriggers how many KEDA has last built.
	Triggers      []v1alpha1.Trigger
	BuiltTriggers int

	Scale Reading[Scale]
	Since Since
	// Pods are read only for the build that Needs names.
	Pods []Pod
	// Diagnosis is read while NeedsDiagnosis says so, and can be some seconds old.
	Diagnosis Diagnosis
}

// Since says since when this process has seen each state of a pool without a break. A state that does not hold has a zero time.
type Since struct {
	// Unscaled means that the Deployment keeps a size below Pool.Wants.
	Unscaled time.Time
	// Unready means that some of its pods are not ready. It ends only once all have been for RecoveryTime.
	Unready time.Time
	// Idle means that it has pods, and the scaler asks for none.
	Idle time.Time
	// Blind is for Scale.Blind, and Refused for Pool.KEDARefuses.
	Blind, Refused time.Time
}

// Diagnosis is a closer look at a pool that lacks pods.
type Diagnosis struct {
	// Taken is false until there has been one.
	Taken bool
	Pods  []Pod
	// Missing names the ConfigMaps and Secrets that its pods need, and that do not exist.
	Missing []string
}

// ReplicaSet is one of a Deployment's.
type ReplicaSet struct {
	Name, ResourceVersion string
	Replicas              int32
	// NotedReplicas is its note of the Deployment's size, or empty.
	NotedReplicas string
}

// Scale is what the scaler makes of a pool's work. It leaves out the floors that the plan itself sets.
// Beside an error it has only Reason, Blind and Queues.
type Scale struct {
	// Pods is what the work needs, with the scale-down window, and Load what it needs at this moment.
	Pods, Load int32
	// Held is how many pods stay only because they are not known to be safe to stop.
	Held int32
	// BacklogAge is how long the pool's oldest task has waited.
	BacklogAge time.Duration
	Reason     v1alpha1.PoolReason
	// Drained is true if the version itself said so in the scaler's latest sample.
	Drained bool
	// Blind says why no backlog could wake the pool, or is empty.
	Blind string
	// Queues are all of the version's, whichever pool serves them.
	Queues []Queue
}

// Queue is one backlog of a version.
type Queue struct {
	temporal.QueueID
	temporal.Stats
	// Unpolled means that the version is known to have no live poller on it.
	Unpolled bool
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
	// Problem is Kubernetes' word on why the pod is not ready. CannotStart means that it is no part of a usual start.
	Problem     string
	CannotStart bool
}

// Wants returns the least size that every replica of Neaptide asks of KEDA: that of the load, or Current's minReplicas.
func (p Pool) Wants(isCurrent bool) int32 {
	scale, _ := p.Scale.Get()
	pods := scale.Load
	if isCurrent {
		pods = max(pods, p.Scaling.MinReplicas)
	}
	if pods == 0 {
		return 0
	}
	return min(max(pods, p.Scaling.MinCount), p.Ceiling)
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
