package scaler

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/schedule"
)

// searchLife is how long a namespace's searches are kept when nobody asks for them.
const searchLife = 10 * time.Minute

// activitySearches lets all subjects in a Temporal namespace share one search for
// running activities, so that its calls do not grow with the number of subjects.
type activitySearches struct {
	mu          sync.Mutex // guards byNamespace, and askedAt in each
	byNamespace map[listKey]*namespaceSearch
}

type namespaceSearch struct {
	askedAt time.Time

	turn *semaphore.Weighted // guards the fields below
	// latest may be under way. complete is the last one that reached the end.
	latest, complete evidence.ActivitySearch
}

func (s *activitySearches) of(key listKey) *namespaceSearch {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byNamespace, func(_ listKey, n *namespaceSearch) bool { return time.Since(n.askedAt) > searchLife })
	if s.byNamespace[key] == nil {
		s.byNamespace[key] = &namespaceSearch{turn: semaphore.NewWeighted(1)}
	}
	s.byNamespace[key].askedAt = time.Now()
	return s.byNamespace[key]
}

// advance reads at most one page, and returns the search that tells the most about a sample.
func (n *namespaceSearch) advance(ctx context.Context, client Temporal, sample evidence.Sample) (evidence.ActivitySearch, error) {
	if err := n.turn.Acquire(ctx, 1); err != nil {
		return evidence.ActivitySearch{}, err
	}
	defer n.turn.Release(1)
	if n.complete.IsNewsTo(sample) {
		return n.complete, nil
	}
	search, due := schedule.PageDue(time.Now(), n.latest, sample)
	if !due {
		return search, nil
	}
	page, err := client.ListRunningActivities(ctx, search.NextPage)
	if err != nil {
		return evidence.ActivitySearch{}, err
	}
	if n.latest = search.WithPage(time.Now(), page); n.latest.Complete() {
		n.complete = n.latest
	}
	return n.latest, nil
}
