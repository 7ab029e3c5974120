package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// Reason names the rule that set a Decision's size.
type Reason string

// The reasons. docs/scaler.md explains each.
const (
	ReasonIdle              Reason = "Idle"
	ReasonBelowActivation   Reason = "BelowActivation"
	ReasonNotRegistered     Reason = "NotRegistered"
	ReasonRateLimited       Reason = "RateLimited"
	ReasonBacklog           Reason = "Backlog"
	ReasonBacklogAge        Reason = "BacklogAge"
	ReasonSlots             Reason = "Slots"
	ReasonBusyPods          Reason = "BusyPods"
	ReasonRecentTasks       Reason = "RecentTasks"
	ReasonAwaitingHeartbeat Reason = "AwaitingHeartbeat"
	ReasonNoHeartbeats      Reason = "NoHeartbeats"
	ReasonUnlistedPods      Reason = "UnlistedPods"
	ReasonSessions          Reason = "Sessions"
	ReasonOpenWorkflows     Reason = "OpenWorkflows"
	ReasonPinnedWorkflows   Reason = "PinnedWorkflows"
	ReasonRegisteringQueues Reason = "RegisteringQueues"
	ReasonScaleDownWindow   Reason = "ScaleDownWindow"
	ReasonUnorderedScaleIn  Reason = "UnorderedScaleIn"
	ReasonPartialEvidence   Reason = "PartialEvidence"
	ReasonRolloutTarget     Reason = "RolloutTarget"
	ReasonFloor             Reason = "Floor"
)

// IsBacklog reports whether waiting tasks set the size.
func (r Reason) IsBacklog() bool {
	return r == ReasonBacklog || r == ReasonBacklogAge || r == ReasonRateLimited
}

// Decision is the size that a version should have.
type Decision struct {
	// Pods is 0, or at least MinCount.
	Pods int32
	// Wanted is what Pods would be if a scale-in were sure to leave the pods of the workers in Keep, which run tasks or may.
	Wanted int32
	Keep   []temporal.Origin
	// Held is how many of Pods stay only because they are not known to be safe to stop. Packing would free them.
	Held int32
	// Demand is what the work alone needs now, without floors, gang size or the scale-down window.
	Demand int32
	// Load is the part of Demand that is no matter of doubt, so that two replicas soon
	// agree on it: the backlog, its age, the slots in use and the busy pods.
	Load    int32
	Work    Work
	Reason  Reason
	Message string
}

// Work is the size that a version would have without the trigger's floor, the floor of
// a rollout target and MinCount. Whoever sets those can read it without seeing them again.
type Work struct {
	Pods int32
	// Reason is ReasonIdle if Pods is 0.
	Reason Reason
}

// need is one rule's claim on pods. The zero value claims none.
type need struct {
	pods   int64
	reason Reason
	format string
	args   []any
}

// because makes a need. Most needs lose to a larger one, so formatting waits.
func because(pods int64, reason Reason, format string, args ...any) need {
	return need{pods, reason, format, args}
}

// largest returns the greatest need, and of equal ones the first.
func largest(needs ...need) need {
	var best need
	for _, n := range needs {
		if n.pods > best.pods {
			best = n
		}
	}
	return best
}

// Decide sizes a version, and returns the History to pass to the next call.
//
// Unknown is not zero. Without a current backlog reading there is no decision.
// Without a current view of the workers, a sign of work still wakes or grows the
// version, but nothing shrinks it.
func Decide(now time.Time, sample evidence.Sample, settings Settings, history History) (Decision, History, error) {
	if err := sample.Seen.Backlogs.Check(now, "backlog"); err != nil {
		return Decision{}, history, err
	}
	if sample.Pool.Failing && !history.started && now.Sub(sample.Seen.Backlogs.From) < evidence.HeartbeatWait {
		return Decision{}, history, errAwaitsPool // Temporal's lists may still lack pods, and too low an answer would take busy ones.
	}
	in := weigh(now, sample, settings)
	history = history.recordUsage(in)
	load, demand := in.demand(history)
	registering := in.registering()
	floor := largest(in.targetFloor(), in.fixedFloor(), registering)

	unknown := in.whyWorkersUnknown()
	if demand.pods == 0 && floor.pods == 0 {
		if unknown == nil {
			unknown = in.whyNotKnownIdle()
		}
		if unknown != nil {
			return Decision{}, history, unknown
		}
	}

	if !history.started && errors.Is(unknown, evidence.ErrPending) {
		return Decision{}, history, unknown // There is no earlier answer to hold, and the workers will be known in a moment.
	}

	if load.reason == ReasonRateLimited {
		history = history.withoutPeaks()
	}
	var held, heldForWork need
	if unknown == nil {
		peak := demand.pods
		if in.packs {
			peak = min(peak, max(load.pods, 1)) // Doubt that has passed is no reason to wait.
		}
		history, held = history.record(in, peak)
		heldForWork = held
	} else {
		pods, forWork := history.hold(in.withinPool(max(in.podsSeen(), in.pollerPods)))
		held = because(pods, ReasonPartialEvidence, "keeping the pods, as their work is unknown: %v", unknown)
		heldForWork = need{pods: forWork, reason: ReasonPartialEvidence}
	}
	work := largest(demand, registering, heldForWork)
	decision := in.conclude(history, largest(demand, floor, held))
	if decision.Held = in.countHeld(history, decision, floor); decision.Held > 0 {
		decision.Message += fmt.Sprintf("; pods held only because a stop could cut a task short: %d, which the sidecar would free, "+
			"or allowPacking if the workers finish their tasks when stopped", decision.Held)
	}
	decision.Demand, decision.Load = clamp(demand.pods), clamp(load.pods)
	decision.Work = Work{clamp(work.pods), cmp.Or(work.reason, ReasonIdle)}
	history = history.recordSize(in, int64(decision.Pods))
	history.last, history.lastWork = int64(decision.Pods), work.pods
	return decision, history, nil
}

// demand returns Decision's Load and Demand.
func (in inputs) demand(history History) (load, demand need) {
	running := largest(in.busyPods(), in.slots(history))
	doubt := largest(in.sessions(history), in.unheardPods(history), in.recentTasks(), in.silentWorkers(history),
		in.unlistedPods(history), in.lostRecord(), in.runningWorkflows())
	// As in KEDA, the threshold concerns only waking.
	if load = running; running.pods+doubt.pods > 0 || in.waiting() > in.settings.ActivationTargetQueueSize {
		load = largest(in.rateLimited(), running, in.backlog(), in.backlogAge())
	}
	if load = history.limitGrowth(in, load); doubt.reason == ReasonSessions {
		return load, largest(doubt, load)
	}
	return load, largest(load, doubt)
}

// countHeld returns Decision.Held.
func (in inputs) countHeld(history History, d Decision, floor need) int32 {
	switch d.Reason {
	case ReasonBusyPods, ReasonAwaitingHeartbeat, ReasonNoHeartbeats, ReasonUnlistedPods, ReasonSessions, ReasonUnorderedScaleIn:
	default:
		return 0
	}
	if in.packs {
		return 0
	}
	in.packs = true
	load := largest(in.slots(history), in.backlog(), in.backlogAge(), floor)
	return clamp(max(min(int64(d.Pods), in.podsSeen())-max(load.pods, int64(in.settings.MinCount)), 0))
}

// conclude makes the decision for the greatest need.
func (in inputs) conclude(history History, n need) (d Decision) {
	if n.pods == 0 {
		d.Reason, d.Message = in.explainZero()
	} else {
		d.Wanted = max(clamp(n.pods), in.settings.MinCount)
		d.Keep = in.mustStay(int64(d.Wanted))
		if held := in.unorderedScaleIn(history, int64(d.Wanted), d.Keep); held.pods > int64(d.Wanted) {
			n = held
		}
		d.Pods, d.Reason, d.Message = clamp(n.pods), n.reason, fmt.Sprintf(n.format, n.args...)
	}
	if d.Pods > 0 && d.Pods < in.settings.MinCount {
		d.Pods = in.settings.MinCount
		d.Message += fmt.Sprintf("; minCount raises that to %d pods", d.Pods)
	}
	d.Message += in.caveats(d)
	return d
}

func clamp(pods int64) int32 { return int32(min(pods, math.MaxInt32)) }

func ceilDiv(a, b int64) int64 {
	if a <= 0 {
		return 0
	}
	return (a-1)/b + 1
}
