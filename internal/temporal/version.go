// Package temporal is Neaptide's one model of Temporal: what a server reports, what
// can be asked of it, and how that can fail. It makes no call, and imports nothing of ours.
package temporal

import "time"

// Status is a version's place in its deployment's routing.
type Status string

// The statuses of a version.
const (
	NotRegistered Status = "NotRegistered"
	Inactive      Status = "Inactive"
	Ramping       Status = "Ramping"
	Current       Status = "Current"
	Draining      Status = "Draining"
	Drained       Status = "Drained"
	// Unversioned is the status of a Subject that is no version.
	Unversioned Status = "Unversioned"
)

// GetsTraffic reports whether new workflows are routed to a version of this status.
func (s Status) GetsTraffic() bool { return s == Current || s == Ramping }

// Version is Temporal's record of one build. Its times are on the server's clock.
type Version struct {
	Status               Status
	CreatedAt, DrainedAt time.Time
	// EverRouted means that it has been Current or Ramping.
	EverRouted bool
	// WasCurrent is known only from a deployment's summary, and only if Capabilities.RecordsLastCurrent.
	WasCurrent bool
	// Queues are those that its workers have polled. A deployment's summary has none.
	Queues map[QueueID]Stats
}

// Deployment is a worker deployment. The zero value is one that Temporal does not know.
type Deployment struct {
	Exists  bool
	Routing Routing
	// Versions are summaries, by build ID. After a crash of the server, one can stay short of Drained for good.
	Versions      map[string]Version
	ConflictToken []byte
}

// Summary returns the deployment's summary of a build, which may be that it is NotRegistered.
func (d Deployment) Summary(buildID string) Version {
	if v, ok := d.Versions[buildID]; ok {
		return v
	}
	return Version{Status: NotRegistered}
}
