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
	if err != nil {
		s.Seen.OpenWorkflows = s.Seen.OpenWorkflows.failed(err)
		return s
	}
	s.OpenWorkflows, s.Seen.OpenWorkflows = open, s.Seen.OpenWorkflows.extended(now, now.Add(interval+VisibilityLife))
	return s
}

// WithoutUnneededCount forgets a count that is no longer kept up to date.
func (s Sample) WithoutUnneededCount() Sample {
	if !s.NeedsOpenWorkflows() {
		s.OpenWorkflows, s.Seen.OpenWorkflows = 0, Coverage{}
	}
	return s
}
