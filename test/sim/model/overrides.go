package model

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
)

func (w *Workflow) run() temporal.Run { return temporal.Run{WorkflowID: strconv.Itoa(w.serial)} }

// lastRanOn is the build that it is pinned to when it has no override.
func (w *Workflow) lastRanOn() string {
	if len(w.ranOn) == 0 {
		return ""
	}
	return w.ranOn[len(w.ranOn)-1]
}

// ListPinned implements connection.Temporal.
func (c TemporalClient) ListPinned(ctx context.Context, cohort temporal.Cohort) ([]temporal.Run, error) {
	return read(ctx, c, Call{Name: "list pinned workflows", Class: budget.Visibility}, cohort.DeploymentName, func(d *Deployment) (runs []temporal.Run) {
		for _, w := range d.newestOpen(cohort) {
			runs = append(runs, w.run())
		}
		return runs
	})
}

// SetOverride implements connection.Temporal.
func (c TemporalClient) SetOverride(ctx context.Context, change temporal.Change, override temporal.Override) error {
	return c.call(ctx, Call{Name: "override with " + override.BuildID, Class: budget.QueueRead}, func() error {
		d := c.Temporal.Deployment(change.DeploymentName)
		i := slices.IndexFunc(d.Workflows, func(w *Workflow) bool { return w.run() == override.Run })
		if i < 0 {
			return nil
		}
		switch w, v := d.Workflows[i], d.Versions[override.BuildID]; {
		case override.BuildID == "":
			w.BuildID, w.overridden = w.lastRanOn(), false
		case v == nil || !slices.Contains(v.Queues, w.Queue):
			return errors.New("the pinned version has not polled the queue")
		default:
			w.BuildID, w.overridden, w.PinnedAt = override.BuildID, true, time.Now()
		}
		return nil
	})
}

// ListMoved implements connection.Temporal, with one page for all.
func (c TemporalClient) ListMoved(ctx context.Context, moved temporal.Moved, _ []byte) (temporal.MovedPage, error) {
	return read(ctx, c, Call{Name: "list moved workflows", Class: budget.Visibility}, moved.DeploymentName, func(d *Deployment) (page temporal.MovedPage) {
		for _, w := range d.Workflows {
			switch {
			case !w.overridden || w.BuildID != moved.BuildID || !slices.ContainsFunc(w.ranOn, func(id string) bool { return slices.Contains(moved.From, id) }):
			case w.lastRanOn() == moved.BuildID:
				page.Arrived = append(page.Arrived, w.run())
			default:
				page.Waiting++
			}
		}
		return page
	})
}
