package policy

import (
	"errors"
	"fmt"
	"math"
	"time"
)

// Reason names the rule that set a Decision's size.
type Reason string

// The reasons. docs/scaler.md explains each.
const (
	ReasonIdle              Reason = "Idle"
	ReasonBacklog           Reason = "Backlog"
	ReasonBacklogAge        Reason = "BacklogAge"
	ReasonSlots             Reason = "Slots"
	ReasonBusyPods          Reason = "BusyPods"
	ReasonRecentTasks       Reason = "RecentTasks"
	ReasonAwaitingHeartbeat Reason = "AwaitingHeartbeat"
	ReasonNoHeartbeats      Reason = "NoHeartbeats"
	ReasonPinnedWorkflows   Reason = "PinnedWorkflows"
	ReasonRegisteringQueues Reason = "RegisteringQueues"
	ReasonScaleDownWindow   Reason = "ScaleDownWindow"
	ReasonPartialEvidence   Reason = "PartialEvidence"
	ReasonRolloutTarget     Reason = "RolloutTarget"
	ReasonFloor             Reason = "Floor"
)

// IsBacklog reports whether waiting tasks set the size.
func (r Reason) IsBacklog() bool { return r == ReasonBacklog || r == ReasonBacklogAge }

// Decision is the size that a version should have.
type Decision struct {
	// Pods is 0, or at least MinCount.
	Pods int32
	// Demand is what the work alone needs now, without floors, gang size or the scale-down window.
	Demand  int32
	Reason  Reason
	Message string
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
func Decide(now time.Time, sample Sample, settings Settings, history History) (Decision, History, error) {
	if err := sample.VersionRead.check(now, "backlog"); err != nil {
		return Decision{}, history, err
	}
	e := weigh(now, sample, settings)
	demand := largest(
		e.busyPods(), e.slots(), e.backlog(), e.backlogAge(),
		e.unheardPods(history), e.recentTasks(), e.silentWorkers(history), e.lostRecord(),
	)
	floor := largest(e.targetFloor(), e.fixedFloor(), e.registering())

	gap := e.workersGap()
	if demand.pods == 0 && floor.pods == 0 {
		if gap == nil {
			gap = e.idleGap()
		}
		if gap != nil {
			return Decision{}, history, gap
		}
	}

	if !history.started && errors.Is(gap, ErrPending) {
		return Decision{}, history, gap // There is no earlier answer to hold, and the workers will be known in a moment.
	}

	var held need
	if gap == nil {
		history, held = history.record(e, demand.pods)
	} else {
		held = because(history.atLeast(max(e.podsSeen(), e.pollerPods)), ReasonPartialEvidence, "keeping the pods, as their work is unknown: %v", gap)
	}
	decision := conclude(largest(demand, floor, held), settings)
	decision.Demand = clamp(demand.pods)
	history.last = int64(decision.Pods)
	return decision, history, nil
}

func conclude(n need, settings Settings) Decision {
	if n.pods == 0 {
		return Decision{Reason: ReasonIdle, Message: "no task is waiting or running"}
	}
	d := Decision{Pods: clamp(n.pods), Reason: n.reason, Message: fmt.Sprintf(n.format, n.args...)}
	if d.Pods < settings.MinCount {
		d.Pods = settings.MinCount
		d.Message += fmt.Sprintf("; minCount raises that to %d pods", d.Pods)
	}
	return d
}

func clamp(pods int64) int32 { return int32(min(pods, math.MaxInt32)) }

func ceilDiv(a, b int64) int64 {
	if a <= 0 {
		return 0
	}
	return (a-1)/b + 1
}
