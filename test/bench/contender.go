package main

import (
	"context"
	"time"
)

// What every contender gets, in every workload.
const (
	cooldown        = 30 * time.Second
	maxPods         = 12
	slotsPerPod     = 2
	targetQueueSize = 5
)

// contender is one way to deploy and scale a worker.
type contender interface {
	// String is its name, and that of its Kubernetes and Temporal namespaces.
	String() string
	// release deploys a build, and returns once that is Current.
	release(ctx context.Context, f *fleet, buildID string) error
}

func allContenders() []contender {
	return []contender{
		neaptide{},
		keda{name: "keda-tuned", tuned: true},
		keda{name: "keda-shipped"},
		keda{name: "keda-counting", tuned: true, countsWorkflows: true},
	}
}

// packing holds the settings for workers that finish their tasks when they are stopped.
type packing struct {
	stopTimeout     time.Duration
	scaleDownWindow time.Duration
	// These two have no counterpart in KEDA's scaler.
	slotUtilization int32
	backlogAge      time.Duration
}
