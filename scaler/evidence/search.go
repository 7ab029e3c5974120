package evidence

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// ActivitySearch is one pass through all open workflows of a namespace, since any can have an activity on any queue.
// Once complete, it has found every activity that was taken before it began and that still runs.
type ActivitySearch struct {
	Began time.Time
	// AdvancedAt is when its latest page was read.
	AdvancedAt time.Time
	NextPage   []byte
	// Running has one entry for each worker and queue.
	Running []temporal.RunningActivity
}

// WithPage takes in the next page.
func (a ActivitySearch) WithPage(now time.Time, page temporal.ActivityPage) ActivitySearch {
	a.AdvancedAt, a.NextPage, a.Running = now, page.Next, slices.Clip(a.Running)
	for _, found := range page.Running {
		if !slices.Contains(a.Running, found) {
			a.Running = append(a.Running, found)
		}
	}
	return a
}

// UnderWay reports whether it has read some pages, and more remain.
func (a ActivitySearch) UnderWay() bool { return len(a.NextPage) > 0 }

// Complete reports whether it has read the last page.
func (a ActivitySearch) Complete() bool { return !a.AdvancedAt.IsZero() && !a.UnderWay() }

// Covers reports whether it began after the sample's last task.
func (a ActivitySearch) Covers(s Sample) bool { return a.Began.After(s.LastTask()) }

// IsNewsTo reports whether it covers the sample, and has advanced since the sample last took one in.
func (a ActivitySearch) IsNewsTo(s Sample) bool {
	return a.Covers(s) && a.AdvancedAt.After(s.SearchedAt)
}
