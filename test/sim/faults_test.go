package sim

import "time"

// fault is something that is wrong for a while.
type fault string

const (
	neaptideDown   fault = "Neaptide is down"
	twoLeaders     fault = "there are two leaders"
	staleCache     fault = "the cache is stale"
	eventsLost     fault = "watch events are lost"
	clusterDown    fault = "the API server is down"
	kedaDown       fault = "KEDA is down"
	temporalDown   fault = "Temporal is down"
	unreachable    fault = "Neaptide cannot reach Temporal"
	throttling     fault = "Temporal throttles"
	visibilityDown fault = "visibility is down"

	unreadableSpec     fault = "the spec cannot be decoded"
	twoGateInputs      fault = "the gate has both input and inputFrom"
	misspeltConnection fault = "the connection's name is misspelt"
	misspeltAddress    fault = "the connection's address is misspelt"

	oldRevisionsLocked fault = "patches to old revisions fail"
	oldBuildsSlow      fault = "calls about old builds are slow"
)

var (
	// outages keep the loop from acting at all.
	outages = []fault{neaptideDown, clusterDown, temporalDown, unreachable, throttling}
	// mistakes are in the spec or the connection. They may stop a rollout, but no abort or rollback.
	mistakes = []fault{unreadableSpec, twoGateInputs, misspeltConnection, misspeltAddress}
	// blinding faults leave KEDA without an answer.
	blinding = []fault{neaptideDown, temporalDown, unreachable, misspeltAddress}
)

// writeFault strikes one of Neaptide's next writes.
type writeFault string

const (
	crashBefore writeFault = "crash before a write"
	crashAfter  writeFault = "crash after a write"
	lostReply   writeFault = "a write lands, and reports failure"
)

// begin starts a fault, or makes it last longer.
func (r *run) begin(f fault, span time.Duration) {
	if end := time.Now().Add(span); end.After(r.faultEnds[f]) {
		r.faultEnds[f] = end
	}
}

func (r *run) during(faults ...fault) bool { return r.clearOf(faults...) < 0 }

// clearOf returns how long ago the last of some faults ended. It is negative while one lasts.
func (r *run) clearOf(faults ...fault) time.Duration {
	var last time.Time
	for _, f := range faults {
		if end := r.faultEnds[f]; end.After(last) {
			last = end
		}
	}
	return time.Since(last)
}

func (r *run) enactFaults() {
	r.ClusterDown, r.KEDADown, r.Temporal.Down = r.during(clusterDown), r.during(kedaDown), r.during(temporalDown)
	keep := func(p **replica, wanted bool) {
		if !wanted {
			(*p).stop()
			*p = nil
		} else if *p == nil {
			*p = r.startReplica()
		}
	}
	keep(&r.leader, !r.during(neaptideDown))
	keep(&r.rival, r.during(twoLeaders))
	r.leader.setStale(r.during(staleCache) || r.ClusterDown)
}

// crash ends every process, and so the call that is being made.
func (r *run) crash() {
	r.begin(neaptideDown, 3*time.Second)
	delete(r.faultEnds, twoLeaders)
	r.enactFaults()
	panic(died{})
}

// sequel is something that an event has left to happen later.
type sequel struct {
	at time.Time
	do func()
}

func (r *run) after(delay time.Duration, do func()) {
	r.sequels = append(r.sequels, sequel{time.Now().Add(delay), do})
}

func (r *run) playSequels() {
	waiting := r.sequels
	r.sequels = nil
	for _, s := range waiting {
		if time.Now().Before(s.at) {
			r.sequels = append(r.sequels, s)
		} else {
			s.do()
		}
	}
}
