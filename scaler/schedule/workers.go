package schedule

import (
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

const (
	// pagePause is the least time between two pages of one search.
	pagePause = time.Second
	// searchPatience is how long a search can stand still before another takes its place.
	searchPatience = 30 * time.Second
)

// HeartbeatsDue reports whether the version's answer needs a new list of workers.
// A settled version needs only one more, at the time when the list is complete.
func HeartbeatsDue(now time.Time, s evidence.Sample) bool {
	if !s.Seen.Version.Began() || s.Version.Status == temporal.NotRegistered {
		return false
	}
	completeAt := s.WorkersCompleteAt()
	return !s.Settled() || (s.Seen.Workers.Until.Before(completeAt) && !now.Before(completeAt))
}

// WakeAwaitsWorkers reports whether a version with work has yet to get the list
// of workers that its first answer needs. That list is urgent.
func WakeAwaitsWorkers(s evidence.Sample) bool { return !s.Seen.Workers.Tried() && s.ShowsWork() }

// CountDue reports whether to count the version's open workflows. interval is the pause between two rounds.
func CountDue(now time.Time, interval time.Duration, s evidence.Sample) bool {
	return s.NeedsOpenWorkflows() && isOld(now, interval, s.Seen.OpenWorkflows)
}

// ActivitiesDue reports whether to look for running activities.
func ActivitiesDue(now time.Time, interval time.Duration, s evidence.Sample) bool {
	seen := s.Seen.Activities
	awaited := !s.ShowsWork() && (seen.Unsupported || !seen.Until.After(s.LastTask()))
	return s.NeedsActivities() && !s.RunsNoActivity() && (awaited || isOld(now, interval, seen))
}

// PageDue reports whether a subject should read a page for the search of its namespace, and returns the search that the page belongs to.
//
// A subject advances only a search that covers it. Otherwise it waits until that one ends, or is left by those that it served.
func PageDue(now time.Time, search evidence.ActivitySearch, s evidence.Sample) (evidence.ActivitySearch, bool) {
	waited := now.Sub(search.AdvancedAt)
	switch {
	case search.UnderWay() && search.Covers(s):
		return search, waited >= pagePause
	case search.UnderWay() && waited < searchPatience:
		return search, false
	}
	return evidence.ActivitySearch{Began: now}, true
}

// RunningCountDue reports whether to renew the count of a trigger with includeRunningWorkflowCount.
func RunningCountDue(now time.Time, interval time.Duration, s evidence.Sample) bool {
	return isOld(now, interval, s.RunningWorkflows.Seen)
}

func isOld(now time.Time, interval time.Duration, seen evidence.Coverage) bool {
	return seen.Err != nil || now.Sub(seen.Until) >= min(3*interval, evidence.VisibilityLife/2)
}

// CountsOnlyPinned reports whether that count is of pinned workflows. When Temporal
// has no record of a version, its other workflows move on to Current by themselves.
func CountsOnlyPinned(s evidence.Sample) bool { return s.Version.Status == temporal.NotRegistered }
