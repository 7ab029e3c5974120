package policy

import (
	"slices"
	"time"
)

// Step limits growth to some pods in any period. The zero value is no limit.
type Step struct {
	Pods   int32
	Period time.Duration
}

// limitGrowth cuts a need down to the smallest size of the last period, and one step.
// It never cuts below the pods that there are.
func (h History) limitGrowth(in inputs, n need) need {
	step := in.settings.MaxScaleUp
	if step.Pods == 0 {
		return n
	}
	present := max(h.last, in.withinPool(in.podsSeen()))
	least, lows := present, h.lowsSoFar(in)
	if i := slices.IndexFunc(lows, func(low size) bool { return in.now.Sub(low.at) < step.Period }); i >= 0 {
		least = lows[i].pods
	}
	limit := max(least+int64(step.Pods), present)
	if n.pods <= limit {
		return n
	}
	return because(limit, n.reason, n.format+"; that needs %d pods, but maxScaleUp adds only %d in %s",
		append(slices.Clone(n.args), n.pods, step.Pods, step.Period)...)
}

// lowsSoFar takes young pods for growth that another process has allowed, until there is a history.
// Pods without heartbeats do not tell their age, so they count as young.
func (h History) lowsSoFar(in inputs) []size {
	if len(h.lows) > 0 {
		return h.lows
	}
	young := in.countPods(func(p pod) bool { return in.now.Sub(p[0].UpSince) < in.settings.MaxScaleUp.Period })
	return []size{{in.now, int64(len(in.pods)) - young}}
}

// recordSize notes the size before and after a decision, for limitGrowth. An answer that KEDA has yet to act on is no size.
func (h History) recordSize(in inputs, answer int64) History {
	step := in.settings.MaxScaleUp
	if step.Pods == 0 {
		h.lows = nil
		return h
	}
	lows := slices.Clone(h.lowsSoFar(in))
	for _, pods := range []int64{h.last, answer} {
		// After an answer of zero, KEDA can take the pods at any moment.
		if pods > 0 || len(h.lows) == 0 {
			pods = in.withinPool(max(pods, in.podsSeen()))
		}
		lows = slices.DeleteFunc(lows, func(low size) bool { return low.pods >= pods || in.now.Sub(low.at) >= step.Period })
		lows = append(lows, size{in.now, pods})
	}
	h.lows = lows
	return h
}
