package main

import (
	"context"
	"time"
)

// What every contender gets, in every workload.
const (
	cooldown    = 30 * time.Second
	maxPods     = 12
	slotsPerPod = 2
)

// The contenders that goals and ratios refer to.
const (
	onDefaults  = "neaptide"
	withPacking = "neaptide-packing"
	withSidecar = "neaptide-sidecar"
	tunedKEDA   = "keda-tuned"
)

// contender is one way to deploy and scale a worker.
type contender interface {
	// String is its name, and that of its Kubernetes and Temporal namespaces.
	String() string
	// release deploys the worker under a tag, and returns once that build is Current.
	release(ctx context.Context, f *fleet, tag string) (buildID string, err error)
}

func allContenders() []contender {
	return []contender{
		neaptide{name: onDefaults},
		neaptide{name: withPacking, allowPacking: true},
		neaptide{name: withSidecar, sidecar: true},
		keda{name: tunedKEDA, tuned: true},
		keda{name: "keda-shipped"},
		keda{name: "keda-counting", tuned: true, countsWorkflows: true},
	}
}
