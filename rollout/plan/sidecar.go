package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// SidecarUse says whether a build's workers are known to poll through their sidecar. It is empty until that has been looked into.
type SidecarUse string

// The values are stored.
const (
	SidecarSeen SidecarUse = "Seen"
	// SidecarUnseeable means that the server keeps no heartbeats, which are the only sign.
	SidecarUnseeable SidecarUse = "Unseeable"
)

const wiredIn = "The worker may have TLS or Temporal's address wired in: with the sidecar, it must connect to TEMPORAL_ADDRESS with no TLS"

// WithImpliedPacking returns a build's pools, with allowPacking if its sidecar is known to drain them.
// A worker that goes round its sidecar would lose its tasks, so having one is not enough.
func WithImpliedPacking(pools []v1alpha1.Pool, progress Progress) []v1alpha1.Pool {
	if progress.Sidecar != SidecarSeen {
		return pools
	}
	pools = slices.Clone(pools)
	for i := range pools {
		scaling := *pools[i].Scaling
		scaling.AllowPacking, pools[i].Scaling = true, &scaling
	}
	return pools
}

// awaitSidecar keeps traffic from a build until all that poll for it do so through their sidecar.
func (p *planner) awaitSidecar(t *Build, service Service) (verdict, bool) {
	if !t.HasSidecar || t.Progress.Sidecar == SidecarSeen {
		return verdict{}, false
	}
	if service.HeartbeatsUnsupported {
		// The build is then as safe as one with no sidecar, and is scaled like one.
		t.Progress.Sidecar = SidecarUnseeable
		return verdict{}, false
	}
	reports := slices.DeleteFunc(slices.Clone(service.Heartbeats), func(h temporal.Heartbeat) bool {
		return !h.SDK.IsSidecar() || !p.fromServingPod(t, h.TaskQueue, h.Origin, h.SentAt)
	})
	var direct []string
	for _, poller := range service.Pollers {
		// A session's or a host's queue is reported under the worker's main one.
		listed := slices.ContainsFunc(t.Pools, func(pool Pool) bool { return pool.lists(poller.Queue.Name) })
		reported := slices.ContainsFunc(reports, func(h temporal.Heartbeat) bool {
			return h.Identity == poller.Identity && (!listed || h.TaskQueue == poller.Queue.Name)
		})
		if !reported && poller.BuildID != "" && p.fromServingPod(t, poller.Queue.Name, poller.Origin(), poller.LastAccess) {
			direct = append(direct, poller.Queue.Name)
		}
	}
	if len(direct) == 0 && len(reports) > 0 {
		t.Progress.Sidecar = SidecarSeen
		return verdict{}, false
	}
	what := "Temporal"
	if len(direct) > 0 {
		what = nameQueues(direct)
	}
	return verdict{Because(v1alpha1.ReasonSidecarBypassed, "Build %s polls %s, but not through its sidecar. %s", t.ID, what, wiredIn), v1alpha1.ReasonSidecarBypassed}, true
}

// withSidecarHint adds to a verdict on a build that has never reached Temporal. A worker that cannot connect may wait, or exit.
func withSidecarHint(t *Build, v verdict) verdict {
	if t.HasSidecar && t.Version.Status == temporal.NotRegistered && (v.Reason == v1alpha1.ReasonWaitingForPollers || v.Reason == v1alpha1.ReasonPodsCrashing) {
		v.Message += ". " + wiredIn
	}
	return v
}

// sidecarCaveat is what the status adds about a live build.
func sidecarCaveat(t *Build) string {
	if t.Progress.Sidecar != SidecarUnseeable || !slices.ContainsFunc(t.Pools, func(pool Pool) bool { return !pool.Scaling.AllowPacking }) {
		return ""
	}
	return ". Temporal keeps no worker heartbeats, so nothing shows that it polls through its sidecar, and busy pods are kept. If it does, set spec.scaling.allowPacking"
}

// checkSidecar returns why a spec's pods cannot take the sidecar, or "".
func checkSidecar(spec *v1alpha1.WorkerRolloutSpec) string {
	if !spec.HasSidecar() {
		return ""
	}
	if spec.Template != nil {
		return sidecarConflict("spec.template.spec", spec.Template.Spec)
	}
	for i, pool := range spec.Pools {
		if conflict := sidecarConflict(fmt.Sprintf("spec.pools[%d].template.spec", i), pool.Template.Spec); conflict != "" {
			return conflict
		}
	}
	return ""
}

func sidecarConflict(field string, pod corev1.PodSpec) string {
	if pod.HostNetwork {
		return field + ".hostNetwork would make the sidecars of one node share their ports, and let the whole node use their credentials: remove it"
	}
	for i, c := range pod.Containers {
		if c.Lifecycle != nil && c.Lifecycle.PreStop != nil {
			return fmt.Sprintf("%s.containers[%d].lifecycle.preStop is needed to wait for the sidecar's drain: remove the hook and do its work on SIGTERM", field, i)
		}
	}
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		if c.Name == sidecarapi.ContainerName {
			return fmt.Sprintf("%s has a container named %s, which is the sidecar's name: rename it", field, c.Name)
		}
		for _, port := range c.Ports {
			if n := port.ContainerPort; (n == sidecarapi.ListenPort || n == sidecarapi.HTTPPort) && (port.Protocol == "" || port.Protocol == corev1.ProtocolTCP) {
				return fmt.Sprintf("%s gives container %q port %d, which is the sidecar's: choose another", field, c.Name, n)
			}
		}
	}
	for i, v := range pod.Volumes {
		if strings.HasPrefix(v.Name, sidecarapi.ContainerName+"-") {
			return fmt.Sprintf("%s.volumes[%d] has a name that begins as those of the sidecar's volumes do: rename it", field, i)
		}
	}
	return ""
}
