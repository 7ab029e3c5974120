// Package twc names the resources of temporal-worker-controller.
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
