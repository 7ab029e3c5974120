package temporal

import "slices"

// Subject is what a trigger scales: one version, or else the workers of some task queues.
type Subject struct {
	DeploymentName, BuildID string
	TaskQueues              []string
	// UnversionedOnly leaves out the tasks and workers of every version.
	UnversionedOnly bool
}

// IsVersion tells a version from a set of queues.
func (s Subject) IsVersion() bool { return s.DeploymentName != "" }

// Includes reports whether a worker of the given version, or of none, can be the subject's.
func (s Subject) Includes(deploymentName, buildID string) bool {
	if s.IsVersion() || s.UnversionedOnly {
		return deploymentName == s.DeploymentName && buildID == s.BuildID
	}
	return true
}

// Equal reports whether two subjects are the same.
func (s Subject) Equal(other Subject) bool {
	return s.DeploymentName == other.DeploymentName && s.BuildID == other.BuildID &&
		s.UnversionedOnly == other.UnversionedOnly && slices.Equal(s.TaskQueues, other.TaskQueues)
}
