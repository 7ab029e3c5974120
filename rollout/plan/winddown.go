package plan

// windDown steers a rollout that is being deleted. Current keeps its routing,
// and so keeps serving, until no build has any work.
func (p *planner) windDown() {
	p.recheckIn(afterAWait)
	if p.build(p.Routing.Ramping) != nil {
		p.clearRamp()
	}
	const ways = "To stop waiting, set spec.deletionPolicy to Force, or to Orphan to leave the workers running"
	for _, b := range p.Builds {
		if why, _ := b.work(); why != "" {
			p.report(Progressing, cause(ReasonDeleting, "Deletion waits for build %s, because %s. %s", b.ID, why, ways))
			return
		}
	}
	if held := p.plan.Report.RoutingHeld; held.isSet() {
		p.report(Progressing, cause(ReasonDeleting, "Deletion waits for the routing. %s. %s", held.Message, ways))
		return
	}
	if p.plan.Route == nil && p.build(p.Routing.Current) != nil {
		p.route(Route{SkipGuard: true})
	}
	p.report(Progressing, cause(ReasonDeleting,
		"No work is left. Deleting the builds and their records, which Temporal allows once it has forgotten their pollers"))
}
