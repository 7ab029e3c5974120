package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
)

// write makes one change to a worker deployment, if its conflict token and its manager allow that.
func (c TemporalClient) write(ctx context.Context, call Call, change temporal.Change, anyone bool, apply func(*Deployment) error) (token []byte, err error) {
	call.Class = budget.Write
	err = c.call(ctx, call, func() error {
		d := c.Temporal.Deployment(change.DeploymentName)
		if change.ConflictToken != nil && !bytes.Equal(change.ConflictToken, d.conflictToken()) {
			return errors.New("conflict token mismatch")
		}
		if manager := d.Routing.Manager; !anyone && manager != "" && manager != change.Identity {
			return fmt.Errorf("the manager identity is %q", manager)
		}
		err := apply(d)
		token = d.conflictToken()
		return err
	})
	return token, err
}

// SetManager implements connection.Temporal.
func (c TemporalClient) SetManager(ctx context.Context, change temporal.Change, manager string) ([]byte, error) {
	return c.write(ctx, Call{Name: "set the manager to " + manager}, change, true, func(d *Deployment) error {
		if !d.exists {
			return errors.New("no such deployment")
		}
		d.Routing.Manager, d.Routing.LastModifier = manager, change.Identity
		d.token++
		return nil
	})
}

// SetRoute implements connection.Temporal.
func (c TemporalClient) SetRoute(ctx context.Context, change temporal.Change, route temporal.Route) ([]byte, error) {
	return c.write(ctx, Call{Name: fmt.Sprintf("route %+v", route), BuildID: route.BuildID, Promotes: !route.Ramp && route.BuildID != ""}, change, false, func(d *Deployment) error {
		if err := d.checkRoute(route); err != nil {
			return err
		}
		r := &d.Routing
		if !route.Ramp {
			r.Current, r.CurrentChangedAt = route.BuildID, time.Now()
		}
		if route.Ramp {
			r.Ramping, r.Percent, r.RampChangedAt = route.BuildID, float32(route.Percent), time.Now()
		} else if r.Ramping == r.Current {
			r.Ramping, r.Percent = "", 0
		}
		r.LastModifier, d.routedAt = change.Identity, time.Now()
		d.token++
		d.updateStatuses()
		return nil
	})
}

// checkRoute is Temporal's guard. It misses a queue that is idle, and does not ask whether any worker lives.
func (d *Deployment) checkRoute(route temporal.Route) error {
	target, current := d.Versions[route.BuildID], d.Versions[d.Routing.Current]
	switch {
	case route.BuildID == "":
		return nil
	case target == nil:
		return errors.New("no such version")
	case route.Ramp && route.BuildID == d.Routing.Current:
		return errors.New("the version is Current")
	case current == nil || route.SkipGuard || (route.Ramp && route.BuildID == d.Routing.Ramping):
		return nil
	}
	for _, queue := range current.Queues {
		if stats := d.stats(backlog{d.Routing.Current, queue, temporal.Workflow}); !slices.Contains(target.Queues, queue) && (stats.Backlog > 0 || stats.AddRate > 0) {
			return errors.New("missing active task queues")
		}
	}
	return nil
}

func (d *Deployment) updateStatuses() {
	for buildID, v := range d.Versions {
		switch {
		case buildID == d.Routing.Current:
			v.Status, v.wasCurrent, v.everRouted, v.drainedAt, v.staleSummary = temporal.Current, true, true, time.Time{}, false
		case buildID == d.Routing.Ramping:
			v.Status, v.everRouted, v.drainedAt, v.staleSummary = temporal.Ramping, true, time.Time{}, false
		case v.Status == temporal.Current || v.Status == temporal.Ramping:
			v.Status, v.checkAt = temporal.Draining, time.Now().Add(d.temporal.timings.DrainageCheck)
		}
	}
}

// DeleteVersion implements connection.Temporal. Open workflows do not keep a version that is not Draining.
func (c TemporalClient) DeleteVersion(ctx context.Context, change temporal.Change, buildID string, skipDrainage bool) error {
	change.ConflictToken = nil
	_, err := c.write(ctx, Call{Name: "delete version " + buildID, BuildID: buildID}, change, false, func(d *Deployment) error {
		switch v := d.Versions[buildID]; {
		case v == nil:
		case v.Status == temporal.Current || v.Status == temporal.Ramping || (v.Status == temporal.Draining && !skipDrainage):
			return fmt.Errorf("the version is %s", v.Status)
		case slices.ContainsFunc(d.pollers, func(p *poller) bool { return p.buildID == buildID }):
			return errors.New("the version has pollers")
		}
		delete(d.Versions, buildID)
		return nil
	})
	return err
}

// DeleteDeployment implements connection.Temporal.
func (c TemporalClient) DeleteDeployment(ctx context.Context, change temporal.Change) error {
	change.ConflictToken = nil
	_, err := c.write(ctx, Call{Name: "delete deployment"}, change, true, func(d *Deployment) error {
		if len(d.Versions) > 0 {
			return errors.New("the deployment has versions")
		}
		d.exists, d.Routing = false, temporal.Routing{}
		return nil
	})
	return err
}

// StartPinned implements connection.Temporal.
func (c TemporalClient) StartPinned(ctx context.Context, gate temporal.PinnedWorkflow) error {
	return c.call(ctx, Call{Name: "start gate", Class: budget.Write, BuildID: gate.BuildID}, func() error {
		if c.Temporal.gate(gate.ID) != nil {
			return nil
		}
		return c.Temporal.Deployment(gate.DeploymentName).Start(&Workflow{
			Queue: gate.TaskQueue, BuildID: gate.BuildID, Duration: 2 * time.Second, gateID: gate.ID, deadline: time.Now().Add(gate.Timeout),
		})
	})
}
