package temporal

import (
	"errors"
	"fmt"
)

// ErrUnsupported marks something that this server cannot tell. It never stands for zero or none.
var ErrUnsupported = errors.New("this Temporal server cannot tell")

// Server is what a server says of itself.
type Server struct {
	// Version is such as 1.31.0.
	Version string
	// WorkerHeartbeats says whether a namespace keeps them. It is nil if none was named.
	WorkerHeartbeats *bool
}

// Capabilities are what differs between the releases of the server.
type Capabilities struct {
	// SplitsBacklog means that a version's statistics are its own. Before, each showed all tasks that are not pinned.
	SplitsBacklog bool
	// ReportsProblems means that workflows whose tasks keep failing can be found.
	ReportsProblems bool
	// RecordsLastCurrent means that Version.WasCurrent is filled in.
	RecordsLastCurrent bool
	// RecordsUsedVersions means that workflows can be found by the versions that they have run on.
	RecordsUsedVersions bool
	// ReliableNotFound means that NotFound is true. Before, it was also said for a moment after a change.
	ReliableNotFound bool
}

// CapabilitiesOf takes a version such as 1.30.1. One that cannot be parsed counts as new.
func CapabilitiesOf(version string) Capabilities {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	since := func(release int) bool { return err != nil || major > 1 || minor >= release }
	return Capabilities{SplitsBacklog: since(30), ReportsProblems: since(30), RecordsLastCurrent: since(30), RecordsUsedVersions: since(31), ReliableNotFound: since(31)}
}

// Source says how to reach a Temporal namespace. Exactly one of Endpoint and Connection is set.
type Source struct {
	// Endpoint is a host:port. It is reached in plain text, unless it has an APIKey or installed credentials.
	Endpoint string
	// Connection names a WorkerConnection in the ScaledObject's own Kubernetes namespace.
	Connection string
	// Namespace is the Temporal namespace.
	Namespace string
	// APIKey goes only with Endpoint, and ServerName only with APIKey.
	APIKey     Secret
	ServerName string
}

// Secret is text that does not print.
type Secret string

// MarshalText keeps it out of logs.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return "[redacted]"
}
