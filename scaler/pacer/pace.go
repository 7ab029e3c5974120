// Package pacer sets how KEDA may change the size of a pool: which pods go first, and when the last may go.
//
// KEDA counts a poll as inactive, with no error, if its scalers are closed under it, as an edit or an
// error to the HPA does. If the cooldown has run out by then, every pod goes. Two controllers prevent that,
// in ways that hold while Neaptide is down.
//
// The Pacer edits the spec of a rollout's ScaledObjects. Their cooldown is ten years, which it shortens
// for a moment to let a pool sleep. It also raises their minimum for a burst.
//
// The Keeper serves every ScaledObject that its replica is asked about, and edits no spec. It gives busy
// pods a deletion cost, shows the pods to the scaler, and holds a user's ScaledObject active by an annotation.
package pacer

import "time"

// afterTrouble is the most that a pool waits to sleep after KEDA could not tell whether it has work.
// A whole cooldown would let an error now and then keep an idle pool awake.
const afterTrouble = time.Minute

// pool is what is known about one ScaledObject.
type pool struct {
	cooldown time.Duration
	// floor is the least size while awake, and ceiling the greatest.
	floor, ceiling int32
	// step is the most pods that may be added at once, or 0 for no limit.
	step int32
	// minimum is the present minReplicaCount.
	minimum, replicas int32

	// These are KEDA's word, which covers all triggers and whichever replica of Neaptide it asks.
	failing, active bool
	lastActive      time.Time
	// troubledAt is when KEDA or our scaler last failed, or when this process first saw the pool.
	troubledAt time.Time
	// lacksMetric means that the HPA does not ask us. KEDA before 2.20 writes such a one while it cannot reach the scaler.
	lacksMetric bool
	nudgedAt    time.Time

	// These are the word of this process's scaler. Only load is sure to match that of another replica.
	unknown bool
	pods    int32
	load    int32
}

// pace is how a ScaledObject should be set.
type pace struct {
	minimum int32
	// sleep lets KEDA take the pool to zero.
	sleep bool
	// nudge asks for an edit that changes nothing, so that KEDA writes the HPA again.
	nudge bool
	// recheck is when this could change with no event, or zero.
	recheck time.Duration
}

func decide(now time.Time, p pool) pace {
	decided := pace{minimum: minimumFor(p), nudge: p.lacksMetric && p.replicas > 0 && !p.failing && now.Sub(p.nudgedAt) >= whileAwake}
	if p.replicas == 0 || p.failing || p.active || p.unknown || p.pods > 0 {
		return decided
	}
	wait := max(p.lastActive.Add(p.cooldown).Sub(now), p.troubledAt.Add(min(p.cooldown, afterTrouble)).Sub(now))
	decided.sleep, decided.recheck = wait <= 0, max(wait, 0)
	return decided
}

// minimumFor makes a burst quick: KEDA acts on a raised minimum at once, where the HPA would take up to 15 s.
func minimumFor(p pool) int32 {
	load, raised := min(p.load, p.ceiling), min(p.minimum, p.ceiling)
	if p.step > 0 {
		// A raised minimum would pass by the HPA's limit on growth, so only the first step is
		// taken here, and a floor that has ended leaves no minimum above the pods that it brought.
		raised = min(raised, max(p.step, p.replicas))
		load = min(load, max(p.step, raised))
	}
	switch {
	case p.unknown || p.failing:
		return max(p.floor, raised)
	case load > p.replicas && (p.step == 0 || p.replicas == 0):
		return max(p.floor, load)
	case load >= raised:
		// Each edit restarts KEDA's loop, so a raised minimum stays until it is in the way.
		return max(p.floor, raised)
	default:
		return p.floor
	}
}
