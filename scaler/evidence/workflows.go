package evidence

import (
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// NeedsOpenWorkflows reports whether only a count of open workflows, which is costly, can show the version's work.
func (s Sample) NeedsOpenWorkflows() bool {
	return s.Seen.Version.Began() && (s.Version.Status == temporal.NotRegistered || s.hasSilentPollers())
}

// WithOpenWorkflows takes in a count of the version's open workflows, or the failure to count them.
func (s Sample) WithOpenWorkflows(now time.Time, interval time.Duration, open int64, err error) Sample {
	count := Count{s.OpenWorkflows, s.Seen.OpenWorkflows}.With(now, interval, open, err)
	s.OpenWorkflows, s.Seen.OpenWorkflows = count.Open, count.Seen
	return s
}

// WithoutUnneededCount forgets a count that is no longer kept up to date.
func (s Sample) WithoutUnneededCount() Sample {
	if !s.NeedsOpenWorkflows() {
		s.OpenWorkflows, s.Seen.OpenWorkflows = 0, Coverage{}
	}
	return s
}

// Count is the latest count of some workflows.
type Count struct {
	Open int64
	Seen Coverage
}

// With takes in a new count, or the failure to make one.
func (c Count) With(now time.Time, interval time.Duration, open int64, err error) Count {
	if err != nil {
		return Count{c.Open, c.Seen.failed(err)}
	}
	return Count{open, c.Seen.extended(now, now.Add(interval+VisibilityLife))}
}
