package policy

import (
	"slices"
	"time"
)

// History is what one trigger's earlier decisions leave for the next. The zero
// value is a scaler that has just started.
type History struct {
	// started is set by the first decision on full evidence.
	started bool
	// last is the latest Decision.Pods, and lastWork its Work.Pods.
	last, lastWork int64
	// peaks holds the demand within the scale-down window, oldest and largest first.
	peaks []size
	// lows holds the sizes within the period of MaxScaleUp, oldest and smallest first.
	lows         []size
	usages       []usage
	sawFullSlots bool
}

// size is a number of pods, and the latest time at which it held.
type size struct {
	at   time.Time
	pods int64
}

// record notes the demand, and returns the need of the scale-down window.
func (h History) record(in inputs, demand int64) (History, need) {
	peaks := slices.Clone(h.peaks)
	if !h.started {
		// Whoever answered before may have had reasons for the pods there are.
		peaks = []size{{in.now, in.withinPool(in.podsSeen())}}
	}
	h.started = true
	if demand == 0 {
		// Only KEDA's cooldown delays zero.
		h.peaks = nil
		return h, need{}
	}
	window := in.settings.ScaleDownWindow
	// Pods that never fill their slots are sized by their backlog alone, which a short window would make flap.
	if in.packs && h.sawFullSlots && !in.settings.IsSet(Window) {
		window = packedWindow
	}
	peaks = slices.DeleteFunc(peaks, func(p size) bool { return p.pods <= demand || in.now.Sub(p.at) >= window })
	peaks = append(peaks, size{in.now, demand})
	h.peaks = peaks
	return h, because(peaks[0].pods, ReasonScaleDownWindow, "%d pods were needed within the last %s", peaks[0].pods, window)
}

// withoutPeaks forgets the window, whose peaks may be from before a queue's rate limit was known.
func (h History) withoutPeaks() History {
	h.peaks = nil
	return h
}

// atMost limits a count of doubtful pods to the last answer. Dead pods linger
// in Temporal's lists, so doubt may keep pods but must never add any.
func (h History) atMost(in inputs, pods int64) int64 {
	if !h.started {
		return in.withinPool(pods)
	}
	return min(pods, h.last)
}

// hold returns the size to keep while the workers cannot be seen, with and without the floors.
// Work that is unknown is not zero, so the latter is at least 1.
func (h History) hold(podsSeen int64) (pods, work int64) {
	if h.started {
		podsSeen = 0
	}
	return max(podsSeen, h.last), max(podsSeen, h.lastWork, 1)
}
