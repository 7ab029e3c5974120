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
	// DeploymentName is that of the worker deployment.
	DeploymentName string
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
	// CutShort means that the reads about old builds were ended by a new spec or control, for which another pass follows.
	CutShort bool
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
	// Foreign are the versions that this rollout does not run, and that may have work.
	Foreign []ForeignVersion
	// Ignored has a read of each queue that IgnoredQueues names, where there is one.
	Ignored []IgnoredQueue
	// Lookup answers the Question of an explain.
	Lookup Reading[Lookup]

	// The readings below concern the target. They are taken only when TargetNeeds or GateRuns asks for them.
	Service Reading[Service]
	Gates   Reading[[]GateRun]
	Health  Reading[Health]
	// Strangers are workers that may be in its pods, under another name than its own.
	Strangers []temporal.Poller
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
	// Ordinary means that it is part of a healthy deploy, and no cause for a warning.
	Ordinary bool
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

	// Chosen means that the spec has just made it the target, or changed it. Changed means that its templates or config are new.
	Chosen, Changed bool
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
