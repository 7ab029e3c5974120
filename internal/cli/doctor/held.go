package doctor

import (
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// withoutSidecars drops the heartbeats of sidecars, and of the workers that they report for.
func withoutSidecars(heartbeats []temporal.Heartbeat) []temporal.Heartbeat {
	proxied := map[string]bool{}
	for _, h := range heartbeats {
		if h.SDK.IsSidecar() {
			proxied[h.Identity] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(heartbeats), func(h temporal.Heartbeat) bool { return proxied[h.Identity] })
}

// hasSidecar is false if the pods' template cannot be read.
func (s *survey) hasSidecar(ctx context.Context, u use) bool {
	pod, _ := s.podOf(ctx, u.owner)
	return slices.ContainsFunc(pod.InitContainers, func(c corev1.Container) bool { return c.Name == sidecarapi.ContainerName })
}

// checkHeldPods estimates from heartbeats what a rollout's status says of its own pools.
func (s *survey) checkHeldPods(subject string, u use, heartbeats []temporal.Heartbeat) {
	if u.AllowPacking || u.owner.Labels[v1alpha1.RolloutLabel] != "" {
		return
	}
	// fullest has, for each busy pod, the largest share of any kind of slot that is in use.
	fullest := map[string]float64{}
	for _, h := range heartbeats {
		if h.Stopped || !h.Busy() || s.now.Sub(h.SentAt) > temporal.LivePollerAge {
			continue
		}
		for _, slots := range []temporal.Slots{h.Workflow, h.Activity, h.Nexus} {
			if slots.Used > 0 {
				// A worker with no fixed number of slots may be full.
				fullest[h.PodKey()] = max(fullest[h.PodKey()], float64(slots.Used)/float64(max(slots.Total, slots.Used)))
			}
		}
	}
	var load float64
	for _, share := range fullest {
		load += share
	}
	needed := max(int(math.Ceil(load*100/float64(u.TargetSlotUtilization))), int(max(u.MinCount, u.Floor, ptr.Deref(u.owner.Spec.MinReplicaCount, 0))))
	if held := len(fullest) - needed; held > 0 {
		s.report(Note, subject, fmt.Sprintf("About %d of its %d busy pods stay only because a stop could cut a task short", held, len(fullest)),
			`To free them, add Neaptide's sidecar to the pods, or give the trigger allowPacking: "true" if the workers finish their tasks when stopped`)
	}
}
