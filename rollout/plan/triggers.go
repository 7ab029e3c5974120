package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// KEDA builds all of a ScaledObject's triggers or none, and does not say which one failed. So the user's own are
// added one at a time, and one that KEDA fails on is left out. If it fails on a set that it once built, they all start again.

const (
	// trialTime is how long KEDA gets to build a changed set of triggers.
	trialTime = 30 * time.Second
	// refusalPatience outlasts a conflict between two of KEDA's own writes.
	refusalPatience = 10 * time.Second
)

// Admission says which of a pool's extra triggers its ScaledObject gets. It knows each by a hash.
type Admission struct {
	Admitted []string `json:"admitted,omitempty"`
	// OnTrial means that KEDA has yet to build the last of those.
	OnTrial   bool      `json:"onTrial,omitempty"`
	ChangedAt time.Time `json:"changedAt,omitzero"`
	// LeftOut holds a trigger until it has been built. Each is tried again from time to time, as its server may have been down.
	LeftOut map[string]Refusal `json:"leftOut,omitempty"`
}

func hashesOf(triggers []v1alpha1.Trigger) (hashes []string) {
	for _, t := range triggers {
		if len(t.Metadata) == 0 {
			t.Metadata = nil
		}
		text, _ := json.Marshal(t) // API types always encode.
		sum := sha256.Sum256(text)
		hashes = append(hashes, hex.EncodeToString(sum[:6]))
	}
	return hashes
}

func (p *planner) getsExtraTriggers(b *Build) bool {
	return b.Progress.IsCurrent && p.Deletion != v1alpha1.DeletionDrain
}

// admitTriggers takes the next step for one pool, and returns the triggers that it gets.
func (p *planner) admitTriggers(b *Build, pool Pool) (admitted []v1alpha1.Trigger) {
	a, known := b.Progress.Triggers[pool.Name]
	b.Progress.Triggers = maps.Clone(b.Progress.Triggers)
	if !p.getsExtraTriggers(b) || len(pool.Scaling.Triggers) == 0 {
		delete(b.Progress.Triggers, pool.Name)
		return nil
	}
	if !known {
		a.Admitted = hashesOf(pool.Triggers)
	}
	wanted := hashesOf(pool.Scaling.Triggers)
	a = a.within(p.now, wanted)
	// KEDA builds nothing for an object that is paused.
	if pool.Ceiling > 0 && (pool.NoGrowth == "" || pool.NoShrink == "") && !b.Damage.IsSet() && p.Deletion == "" {
		p.tryTriggers(b, pool, &a, wanted)
	}
	if b.Progress.Triggers == nil {
		b.Progress.Triggers = map[string]Admission{}
	}
	b.Progress.Triggers[pool.Name] = a
	for _, hash := range a.Admitted {
		admitted = append(admitted, pool.Scaling.Triggers[slices.Index(wanted, hash)])
	}
	return admitted
}

// within returns a copy that has only triggers which the spec still has.
func (a Admission) within(now time.Time, wanted []string) Admission {
	gone := func(hash string) bool { return !slices.Contains(wanted, hash) }
	kept, leftOut := slices.DeleteFunc(slices.Clone(a.Admitted), gone), map[string]Refusal{}
	if len(kept) < len(a.Admitted) {
		a.ChangedAt, a.OnTrial = now, a.OnTrial && !gone(a.Admitted[len(a.Admitted)-1])
	}
	maps.Copy(leftOut, a.LeftOut)
	maps.DeleteFunc(leftOut, func(hash string, _ Refusal) bool { return gone(hash) })
	a.Admitted, a.LeftOut = kept, leftOut
	return a
}

func (p *planner) tryTriggers(b *Build, pool Pool, a *Admission, wanted []string) {
	applied := slices.Equal(hashesOf(pool.Triggers), a.Admitted)
	built, last := applied && pool.BuiltTriggers == len(a.Admitted), len(a.Admitted)-1
	overdue := func() bool { return a.ChangedAt.IsZero() || p.lasted(a.ChangedAt, trialTime) }
	switch {
	case built && !pool.KEDARefuses:
		if a.OnTrial {
			delete(a.LeftOut, a.Admitted[last])
		}
		a.OnTrial = false
		p.addNextTrigger(a, wanted)
	case a.OnTrial && !built && ((applied && pool.KEDARefuses) || overdue()):
		hash, why := a.Admitted[last], "KEDA did not build it within "+trialTime.String()
		if !applied {
			why = "Kubernetes, or KEDA's webhook, refuses the ScaledObject with it"
		} else if pool.KEDARefuses {
			why = Clip(pool.KEDAError, longestFinding)
		}
		// The delay doubles from a minute to about an hour.
		count := a.LeftOut[hash].Count
		a.LeftOut[hash] = Refusal{Count: count + 1, RetryAt: p.now.Add(time.Minute << min(count, 6)), Message: why}
		a.Admitted, a.OnTrial, a.ChangedAt = a.Admitted[:last], false, p.now
		if count == 0 {
			p.tell(b, Warning(v1alpha1.ReasonTriggerLeftOut, "%s", leftOutMessage(pool, slices.Index(wanted, hash), why)))
		}
	case last >= 0 && applied && pool.AwaitingKEDASince.IsZero() && !built && overdue(),
		last >= 0 && p.lasted(pool.Since.Refused, refusalPatience) && overdue():
		a.Admitted, a.OnTrial, a.ChangedAt = nil, false, p.now
	}
}

func (p *planner) addNextTrigger(a *Admission, wanted []string) {
	for _, hash := range wanted {
		switch at := a.LeftOut[hash].RetryAt; {
		case slices.Contains(a.Admitted, hash):
		case p.now.Before(at):
			p.recheckAt(at)
		default:
			a.Admitted, a.OnTrial, a.ChangedAt = append(a.Admitted, hash), true, p.now
			p.recheckIn(trialTime)
			return
		}
	}
}

func leftOutTriggers(b *Build, pool Pool) (messages []string) {
	leftOut := b.Progress.Triggers[pool.Name].LeftOut
	if len(leftOut) == 0 {
		return nil
	}
	for i, hash := range hashesOf(pool.Scaling.Triggers) {
		if refusal, ok := leftOut[hash]; ok {
			messages = append(messages, leftOutMessage(pool, i, refusal.Message))
		}
	}
	return messages
}

func leftOutMessage(pool Pool, i int, why string) string {
	t := pool.Scaling.Triggers[i]
	return fmt.Sprintf("scaling.triggers[%d] (%s) is left out of ScaledObject %s: %s", i, Clip(cmp.Or(t.Name, t.Type), longestText), pool.DeploymentName, why)
}
