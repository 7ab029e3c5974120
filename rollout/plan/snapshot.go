// Package plan decides what a WorkerRollout does next. It is pure: each pass
// turns the time, the spec and a fresh snapshot into one decision per build.
package plan

import (
	"errors"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Snapshot is what one pass has seen of Kubernetes and Temporal.
type Snapshot struct {
	// Identity is this rollout's manager identity in Temporal.
	Identity string
	// ObservingSince is when this process began to see the rollout without a break. No timer counts time before it.
	ObservingSince time.Time
	Deleting       bool

	Routing Routing
	// Builds are those with a revision, newest first. Unless Deleting, the first is the target.
	Builds []Build

	// The readings below concern the target. They are taken only when Needs asks for them.
	Service Reading[Service]
	Gates   Reading[[]GateRun]
	Health  Reading[Health]
}

// Reading is the result of a read that may have failed, or not have been made.
type Reading[T any] struct {
	value T
	err   error
	taken bool
}

// Read makes a Reading of a call's results.
func Read[T any](value T, err error) Reading[T] { return Reading[T]{value, err, true} }

var errNotRead = errors.New("not read")

// Get returns the value, or why there is none.
func (r Reading[T]) Get() (T, error) {
	if !r.taken {
		return r.value, errNotRead
	}
	return r.value, r.err
}

// Routing is a worker deployment's routing in Temporal. An empty build ID means none.
type Routing struct {
	Current, Ramping string
	Percent          float32
	// RampChangedAt is when Ramping or Percent last changed, on Temporal's clock.
	RampChangedAt time.Time
	Manager       string
	LastModifier  string
}

// Status is a version's status in Temporal.
type Status string

// The statuses of a version.
const (
	NotRegistered Status = "NotRegistered"
	Inactive      Status = "Inactive"
	Ramping       Status = "Ramping"
	Current       Status = "Current"
	Draining      Status = "Draining"
	Drained       Status = "Drained"
)

// Version is Temporal's record of a build.
type Version struct {
	Status     Status
	EverRouted bool
	DrainedAt  time.Time
}

// Build is one build ID for which the rollout holds a revision.
type Build struct {
	ID       string
	Version  Version
	Progress Progress
	Pools    []Pool
	// Work is read only when NeedsWork asks for it.
	Work Reading[Work]
}

// Work is what deleting a build would strand.
type Work struct {
	PinnedWorkflows int64
	Backlog         bool
}

// Pool is one pool of one build.
type Pool struct {
	// Pool has its Scaling and PodReplacement set.
	v1alpha1.Pool

	// Name of the Deployment, whether or not it exists.
	DeploymentName string
	HasDeployment  bool
	// HasObjects is true while the Deployment, the ScaledObject or the disruption budget exists.
	HasObjects bool
	// Replicas is the Deployment's spec. LivePods and ReadyPods come from its status.
	Replicas, LivePods, ReadyPods int32
	// Replacing is true while pods of an older template run.
	Replacing bool
	// CreateError is why the Deployment cannot create pods, such as a quota.
	CreateError string

	// MinReplicaCount is the ScaledObject's.
	MinReplicaCount int32
	// AwaitingKEDASince is the ScaledObject's creation time, until KEDA has given it an HPA.
	AwaitingKEDASince time.Time
	// KEDAError is KEDA's own word on why it has not.
	KEDAError string

	Scale Reading[Scale]
	// Pods are read only for a target that is not Current.
	Pods []Pod
}

// Scale is the scaler's decision for a pool.
type Scale struct {
	Wanted, Demand int32
	// Reason is Work, or the scaler's name for another cause.
	Reason string
}

// Pod is a pod that is not being deleted.
type Pod struct {
	Name string
	// ReadySince is zero if the pod is not ready.
	ReadySince time.Time
	// StartedAt is the latest start of any of its containers.
	StartedAt     time.Time
	Restarted     bool
	Crashing      bool
	Unschedulable bool
	// Problem is Kubernetes' word on why the pod is not ready.
	Problem string
}

func (s Snapshot) build(id string) *Build {
	if i := slices.IndexFunc(s.Builds, func(b Build) bool { return b.ID == id }); i >= 0 {
		return &s.Builds[i]
	}
	return nil
}

func (b Build) hasObjects() bool {
	return slices.ContainsFunc(b.Pools, func(p Pool) bool { return p.HasObjects })
}

// hasPods also counts pods that the scaler wants and KEDA has yet to make.
func (b Build) hasPods() bool {
	return slices.ContainsFunc(b.Pools, func(p Pool) bool {
		scale, err := p.Scale.Get()
		return p.Replicas > 0 || p.LivePods > 0 || (err == nil && scale.Wanted > 0)
	})
}

// WithLiveSettings returns the pools of a revision with the spec's present
// settings. Templates, queues and gang size belong to the build, and stay.
func WithLiveSettings(stored, live []v1alpha1.Pool) []v1alpha1.Pool {
	pools := slices.Clone(stored)
	for i, pool := range pools {
		j := slices.IndexFunc(live, func(p v1alpha1.Pool) bool { return p.Name == pool.Name })
		if len(stored) == 1 && len(live) == 1 {
			j = 0
		}
		if j < 0 {
			continue
		}
		scaling := *live[j].Scaling
		scaling.MinCount = pool.Scaling.MinCount
		scaling.MaxReplicas = max(scaling.MaxReplicas, scaling.MinCount)
		pools[i].Scaling, pools[i].PodReplacement = &scaling, live[j].PodReplacement
	}
	return pools
}
