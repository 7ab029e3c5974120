// Package twc describes the resources of temporal-worker-controller.
package twc

import "k8s.io/apimachinery/pkg/runtime/schema"

// GroupVersion is that of all of the controller's kinds.
var GroupVersion = schema.GroupVersion{Group: "temporal.io", Version: "v1alpha1"}

// The kinds. Releases before 1.7 have the old ones.
const (
	KindWorker            = "WorkerDeployment"
	KindOldWorker         = "TemporalWorkerDeployment"
	KindConnection        = "Connection"
	KindOldConnection     = "TemporalConnection"
	KindClusterConnection = "ClusterConnection"
	KindTemplate          = "WorkerResourceTemplate"
)

// WorkerStatus is the part of a worker's status that says which build has which role.
type WorkerStatus struct {
	Target     VersionStatus   `json:"targetVersion"`
	Current    VersionStatus   `json:"currentVersion"`
	Deprecated []VersionStatus `json:"deprecatedVersions"`
}

// VersionStatus is one build in a WorkerStatus.
type VersionStatus struct {
	BuildID        string  `json:"buildID"`
	Status         string  `json:"status"`
	RampPercentage float32 `json:"rampPercentage"`
}

// Find returns the entry of a build, and whether there is one.
func (s WorkerStatus) Find(buildID string) (VersionStatus, bool) {
	for _, v := range append([]VersionStatus{s.Current, s.Target}, s.Deprecated...) {
		if v.BuildID == buildID {
			return v, true
		}
	}
	return VersionStatus{}, false
}
