package plan

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// departurePatience is how long a deletion tries to tidy up in Temporal once it has
// no work to wait for. When a namespace is deleted, the credentials may be gone for good.
const departurePatience = 20 * time.Second

// Departure ends a rollout that has no work to wait for. Its acts come in the order of its fields.
type Departure struct {
	// Waits means that there is nothing to do until Temporal answers, or our patience ends.
	Waits  bool
	Routes []temporal.Route
	// Records are the builds whose records go, if Temporal allows it at once: not while it lists their pollers.
	Records []string
	Release bool
	// DeleteDeployment holds only if all of those have gone.
	DeleteDeployment bool
	// Next come the builds' actions, then Events, and last of all the finalizer goes.
	Events []Event
}

// windDown steers a deletion under the policy Drain. Current keeps its routing,
// and so keeps serving, until no build has any work.
func (p *planner) windDown() {
	p.recheckIn(afterAWait)
	if p.build(p.Routing.Ramping) != nil {
		p.clearRamp()
	}
	const ways = "To stop waiting, set spec.deletionPolicy to Force, or to Orphan to leave the workers running"
	for _, b := range p.Builds {
		if why, _ := b.work(); why != "" {
			p.report(Progressing, Because(v1alpha1.ReasonDeleting, "Deletion waits for build %s, because %s. %s", b.ID, why, ways))
			return
		}
	}
	if held := p.plan.Report.RoutingHeld; held.IsSet() {
		p.report(Progressing, Because(v1alpha1.ReasonDeleting, "Deletion waits for the routing. %s. %s", held.Message, ways).awaiting(held.Awaits))
		return
	}
	if p.plan.Route == nil && p.build(p.Routing.Current) != nil && !p.Obstacle.IsSet() {
		p.route(temporal.Route{SkipGuard: true})
	}
	p.report(Progressing, Because(v1alpha1.ReasonDeleting,
		"No work is left. Deleting the builds and their records, which Temporal allows once it has forgotten their pollers"))
}

func (p *planner) departs() bool {
	return p.Deletion != "" && (p.Deletion != v1alpha1.DeletionDrain || len(p.Builds) == 0 || p.neverBegan())
}

// neverBegan reports whether the rollout has nothing in Temporal, which it cannot reach, and no workers.
func (p *planner) neverBegan() bool {
	return p.Unread.IsSet() && !slices.ContainsFunc(p.Builds, func(b Build) bool { return b.HasObjects || b.Damage.IsSet() || !b.Progress.NeverReachedTemporal() })
}

func (p *planner) depart() {
	p.plan.Claim, p.plan.Release = false, false
	p.report(Progressing, Because(v1alpha1.ReasonDeleting, "Deleting the rollout under the policy %s", p.Deletion))
	d := p.leaveTemporal()
	untidy := p.Unread.IsSet() || len(d.Routes)+len(d.Records) > 0 || d.Release || d.DeleteDeployment
	// A rollout with no revisions left may have deleted them, and still hold the manager identity.
	neverBegan := p.neverBegan() && len(p.Builds) > 0
	switch since := p.DepartureFailingSince; {
	case neverBegan:
	case untidy && !since.IsZero() && p.now.Sub(since) >= departurePatience:
		d = Departure{Events: []Event{Warning(v1alpha1.ReasonTemporalNotCleaned,
			"Left the worker deployment in Temporal as it is, perhaps with our manager identity, after trying for %s", departurePatience)}}
	case p.Unread.IsSet():
		p.plan.Departure = &Departure{Waits: true}
		p.report(Progressing, Because(v1alpha1.ReasonDeleting, "Cannot tidy up in Temporal, and will give up after %s: %s", departurePatience, p.Unread.Message))
		p.recheckIn(afterAWait)
		return
	}
	p.plan.Departure = &d
	for i := range p.Builds {
		b := &p.Builds[i]
		if p.Deletion == v1alpha1.DeletionForce || neverBegan {
			p.plan.Builds[i].Action = Purge
			continue
		}
		// Nobody will be left to lift a floor that was meant to end.
		b.Progress.AwakeUntil, b.Progress.Reserve = time.Time{}, Reserve{}
		p.plan.Builds[i].Action = Update
		p.sizePools(b)
	}
}

// leaveTemporal gives up the manager identity, and removes what the policy says to, unless someone else is in charge.
func (p *planner) leaveTemporal() (d Departure) {
	manager := p.Routing.Manager
	if p.Unread.IsSet() || !p.AbsentSince.IsZero() || (manager != "" && manager != p.Identity) {
		return d
	}
	if p.Deletion == v1alpha1.DeletionForce {
		if p.build(p.Routing.Ramping) != nil {
			d.Routes = append(d.Routes, temporal.Route{Ramp: true})
		}
		if p.build(p.Routing.Current) != nil {
			d.Routes = append(d.Routes, temporal.Route{SkipGuard: true})
		}
		for _, b := range p.Builds {
			if b.Version.Status != temporal.NotRegistered {
				d.Records = append(d.Records, b.ID)
			}
		}
	}
	d.Release = manager != ""
	// An empty deployment would count against the namespace's limit of 100 for good.
	d.DeleteDeployment = p.Deletion != v1alpha1.DeletionOrphan && len(d.Records) == p.Records
	return d
}
