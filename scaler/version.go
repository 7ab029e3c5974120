package scaler

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/scaler/policy"
)

const (
	// blindGap is the longest pause between reads in which no dispatch can hide from Temporal's 30 s rates.
	blindGap = 25 * time.Second
	// youngVersion is the age up to which a version that is seen for the first time may still be registering queues.
	youngVersion = 10 * time.Minute
)

// version is what is remembered about one build ID. Its deployment's mutex
// guards it. Reports share the sample's slices, so those are replaced, never edited.
type version struct {
	buildID string
	watches map[watchKey]*watch
	sample  policy.Sample
	// updated is closed and replaced when sample changes.
	updated chan struct{}

	// describedAt is the last read of the version itself. The sample may be newer, by the word of its queues' sums.
	describedAt time.Time
	readDue     bool
	// inOutage means that Temporal has been unreachable since describedAt.
	inOutage   bool
	heartbeats map[string]Heartbeat // as reported, by worker key
}

func newVersion(now time.Time, buildID string) *version {
	return &version{
		buildID: buildID, watches: map[watchKey]*watch{}, updated: make(chan struct{}),
		sample: policy.Sample{WatchedSince: now}, readDue: true,
	}
}

// awake reports whether the version has work or workers, or is meant to have them.
// One that only awaits a list of workers is not: reading all of those in every
// round would make rounds so slow that each called for a new list.
func (v *version) awake() bool {
	for _, w := range v.watches {
		if w.latest.Err == nil && w.latest.Decision.Pods > 0 {
			return true
		}
	}
	return v.sample.Version.Status != policy.NotRegistered && v.sample.ShowsLife()
}

// setReport takes in a read of the version. Its pollers are set separately.
func (v *version) setReport(read policy.Reading, report VersionReport, lineage Lineage) {
	now, old := read.At, v.sample
	first := old.VersionRead.At.IsZero()
	// With no worker there was nobody to take a task, and a new one would show as a poller.
	blind := !first && (old.VersionRead.Err != nil || (now.Sub(old.VersionRead.At) > blindGap && old.ShowsLife()))
	if v.inOutage && old.MayMissWorkers(now) {
		v.sample.OutageEndedAt = now
	}

	queues := make([]policy.Queue, 0, len(report.Queues))
	for id, stats := range report.Queues {
		q := policy.Queue{QueueID: id}
		if i := slices.IndexFunc(old.Queues, func(q policy.Queue) bool { return q.QueueID == id }); i >= 0 {
			q = old.Queues[i]
		} else if !first || now.Sub(report.CreatedAt) < youngVersion {
			v.sample.QueuesGrewAt = now
		}
		queues = append(queues, advance(now, q, stats, blind))
	}
	slices.SortFunc(queues, func(a, b policy.Queue) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type))
	})

	v.sample.VersionRead, v.sample.Queues = read, queues
	v.sample.Version = policy.Version{
		Status: report.Status, CreatedAt: report.CreatedAt, CurrentCreatedAt: lineage.CurrentCreatedAt,
		WasCurrent: old.Version.WasCurrent || report.Status == policy.Current || slices.Contains(lineage.EverCurrent, v.buildID),
		Deleted:    report.Status == policy.NotRegistered && (old.Version.Deleted || !old.Version.CreatedAt.IsZero()),
	}
	v.describedAt, v.readDue, v.inOutage = now, false, false
}

// setFailure takes in a read of the version that failed.
func (v *version) setFailure(err error) {
	v.sample.VersionRead.Err = err
	v.inOutage = v.inOutage || errors.Is(err, ErrUnreachable)
}

// advance gives a queue its new statistics, and notes whether workers may have taken tasks.
func advance(now time.Time, q policy.Queue, stats policy.Stats, blind bool) policy.Queue {
	if blind || !stats.Quiet() {
		q.LastDispatch = now
	}
	if blind || stats.BacklogAge >= time.Second || (q.Quiet() && !stats.Quiet()) {
		q.LastSurge = now
	}
	q.Stats = stats
	return q
}

// setPollers takes each queue's pollers from the reads of whole queues.
func (v *version) setPollers(read policy.Reading, deploymentName string, reads map[policy.QueueID]queueRead) {
	now, queues := read.At, slices.Clone(v.sample.Queues)
	for i, q := range queues {
		if err := reads[q.QueueID].err; err != nil {
			read = failed(v.sample.PollersRead, err)
			continue
		}
		var listed []policy.Poller
		for _, p := range reads[q.QueueID].Pollers {
			if p.DeploymentName == deploymentName && p.BuildID == v.buildID {
				listed = append(listed, p.Poller)
			}
		}
		queues[i].Pollers = v.sample.WithForgotten(now, q, listed)
	}
	v.sample.PollersRead, v.sample.Queues = read, queues
}

func failed(last policy.Reading, err error) policy.Reading {
	last.Err = err
	return last
}
