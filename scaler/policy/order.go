package policy

import (
	"cmp"
	"slices"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// mustStay returns one worker of each pod that a scale-in to some size must leave: it runs a task, or may.
// Where packing is safe those are the busiest, so that the others drain quickly.
func (in inputs) mustStay(size int64) []temporal.Origin {
	var stay []temporal.Origin
	if in.packs {
		busy := slices.DeleteFunc(slices.Clone(in.pods), func(p pod) bool { return !in.busy(p) })
		slices.SortStableFunc(busy, func(a, b pod) int { return cmp.Compare(b.used(), a.used()) })
		for _, p := range busy[:min(int64(len(busy)), size)] {
			stay = append(stay, p[0].Origin)
		}
		return stay
	}
	for _, p := range in.pods {
		if in.busy(p) || in.unheard(p) {
			stay = append(stay, p[0].Origin)
		}
	}
	if in.silentWork().pods > 0 {
		for _, p := range in.silent {
			if !slices.Contains(stay, p.Origin()) {
				stay = append(stay, p.Origin())
			}
		}
	}
	if in.unlistedPods(History{}).pods > 0 {
		for _, p := range in.unlisted {
			stay = append(stay, temporal.Origin{Identity: p.Name, Host: p.Name})
		}
	}
	return stay
}

// unorderedScaleIn keeps the size until Kubernetes is known to pick only pods that can go. Left to itself it takes the newest.
func (in inputs) unorderedScaleIn(history History, wanted int64, stay []temporal.Origin) need {
	pool := in.sample.Pool
	if in.packs || pool.Spares(stay, wanted) {
		return need{}
	}
	why := "until the busy ones are marked to go last"
	switch {
	case pool.State == evidence.PoolUnreadable:
		why = "while one may be busy, as Neaptide cannot mark pods here"
	case pool.State == evidence.PoolRead && !pool.Ordered:
		why = "while one may be busy, as they are not all of one ReplicaSet"
	case !slices.ContainsFunc(stay, func(o temporal.Origin) bool { return o.Pod() != "" }):
		why = "while one may be busy, as its worker's identity names no pod"
	}
	return because(max(history.last, in.podsPresent()), ReasonUnorderedScaleIn, "%d pods would do, but all are kept %s", wanted, why)
}

// podsPresent counts the pods that are sure to exist. Dead ones linger in Temporal's lists.
func (in inputs) podsPresent() int64 {
	if in.sample.Pool.State == evidence.PoolRead {
		// A full pod without heartbeats shows only by an old poll.
		return in.withinPool(int64(len(in.pods)+len(in.unlisted)) + in.pollerPods)
	}
	if in.sample.ListsMayBeFilling() {
		// Each pod returns by a heartbeat, by a poll or by its activity.
		older := in.countPods(func(p pod) bool { return p[0].UpSince.Before(in.sample.WatchedSince) })
		return max(older+in.pollerOnlyPods+int64(len(in.unlisted)), in.podsHeardLately())
	}
	return max(int64(len(in.unlisted)), in.podsHeardLately())
}

// withinPool limits a count to the pods that the cluster shows, if it does.
func (in inputs) withinPool(pods int64) int64 {
	if pool := in.sample.Pool; pool.State == evidence.PoolRead {
		return min(pods, int64(pool.Replicas))
	}
	return pods
}

// podsHeardLately counts without a cluster.
func (in inputs) podsHeardLately() int64 {
	// A pod that was heard after the work began was not scaled in before, and one heard after the newest began was not replaced by it.
	since := in.lastSurge
	for _, p := range in.pods {
		since = later(since, p[0].UpSince)
	}
	heard := in.countPods(func(p pod) bool { return !p[0].HeartbeatAt.Before(since) })
	// Without heartbeats, all that can be told is which pods were polling when the work began.
	return max(heard, pollingPods(in.lastSurge.Add(-temporal.LivePollerAge), in.silent))
}
