package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func (w *world) deployWithSidecar(id string) {
	w.apply(id)
	w.Builds[0].HasSidecar = true
	w.run(15 * time.Second)
}

func (w *world) sidecarReport(identity, queue string) temporal.Heartbeat {
	return temporal.Heartbeat{Origin: temporal.Origin{Identity: identity}, TaskQueue: queue, SDK: temporal.SDK{Name: temporal.SidecarSDK}, SentAt: w.now}
}

func (w *world) packs(id string) bool {
	b := w.build(id)
	return WithImpliedPacking([]v1alpha1.Pool{b.Pools[0].Pool}, b.Progress)[0].Scaling.AllowPacking
}

func TestBuildGetsTrafficOnlyOnceItPollsThroughItsSidecar(t *testing.T) {
	w := newWorld(t)
	w.deployWithSidecar("v2")
	w.requireReport(Progressing, v1alpha1.ReasonSidecarBypassed)
	require.Contains(t, w.plan.Report.Cause.Message, "TLS or Temporal's address wired in")
	require.Equal(t, "v1", w.Routing.Current)
	require.False(t, w.packs("v2"))

	w.editService = func(s *Service) { s.Heartbeats = []temporal.Heartbeat{w.sidecarReport("1@pod", jobs.Name)} }
	w.run(10 * time.Second)
	require.Equal(t, "v2", w.Routing.Current)
	require.True(t, w.packs("v2"))
	require.False(t, w.packs("v1"))

	w.apply("v3")
	w.run(time.Second)
	w.deploy("v2")
	require.True(t, w.packs("v2"), "a build that becomes the target again is the same build")

	w.apply("v2")
	w.Builds[0].Changed = true
	w.run(time.Second)
	require.False(t, w.packs("v2"), "a template that is replaced in place has proved nothing")
}

func TestOneWorkerThatGoesRoundTheSidecarFailsTheBuild(t *testing.T) {
	for name, edit := range map[string]func(*world, *Service){
		"another process": func(w *world, s *Service) {
			s.Pollers[1].Identity, s.Heartbeats = "2@pod", append(s.Heartbeats, w.sidecarReport("1@pod", mail.Name))
		},
		"another container with the same identity": func(*world, *Service) {},
		"a report from before the pod began": func(w *world, s *Service) {
			s.Heartbeats = append(s.Heartbeats, w.sidecarReport("1@pod", mail.Name))
			s.Heartbeats[1].SentAt = epoch
		},
	} {
		w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.Pools[0].TaskQueues = []string{jobs.Name, mail.Name} })
		w.editService = func(s *Service) { s.Heartbeats = []temporal.Heartbeat{w.sidecarReport("1@pod", jobs.Name)}; edit(w, s) }
		w.deployWithSidecar("v2")
		w.run(10 * time.Minute)
		w.requireReport(Stalled, v1alpha1.ReasonSidecarBypassed)
		require.Contains(t, w.plan.Report.Cause.Message, `polls task queue "mail", but`, name)
	}
}

func TestWorkerThatNeverReachesTemporalGetsTheHint(t *testing.T) {
	for reason, edit := range map[v1alpha1.Reason]func(*Pod){
		v1alpha1.ReasonWaitingForPollers: func(*Pod) {},
		v1alpha1.ReasonPodsCrashing:      func(pod *Pod) { pod.ReadySince, pod.Crash = time.Time{}, "container worker exited with code 1" },
	} {
		w := newWorld(t)
		w.polled, w.editPod = nil, edit
		w.deployWithSidecar("v2")
		w.run(usualPollDelay)
		w.requireReport(Progressing, reason)
		require.Contains(t, w.plan.Report.Cause.Message, wiredIn)
		w.deploy("v3")
		require.NotContains(t, w.plan.Report.Cause.Message, wiredIn)
	}
}

func TestWithoutHeartbeatsASidecarImpliesNoPacking(t *testing.T) {
	w := newWorld(t)
	w.editService = func(s *Service) { s.HeartbeatsUnsupported = true }
	w.deployWithSidecar("v2")
	w.requireReport(Ready, v1alpha1.ReasonLive)
	require.Contains(t, w.plan.Report.Cause.Message, "set spec.scaling.allowPacking")
	require.False(t, w.packs("v2"))
}

func TestPodThatCannotTakeTheSidecarIsRefused(t *testing.T) {
	for want, pod := range map[string]corev1.PodSpec{
		".hostNetwork":                     {HostNetwork: true},
		".containers[1].lifecycle.preStop": {Containers: []corev1.Container{{}, {Lifecycle: &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{}}}}},
		" has a container named":           {InitContainers: []corev1.Container{{Name: "neaptide-sidecar"}}},
		` gives container "a" port 17234`:  {Containers: []corev1.Container{{Name: "a", Ports: []corev1.ContainerPort{{ContainerPort: 17234}}}}},
		".volumes[0]":                      {Volumes: []corev1.Volume{{Name: "neaptide-sidecar-tls"}}},
	} {
		template := corev1.PodTemplateSpec{Spec: pod}
		for field, spec := range map[string]*v1alpha1.WorkerRolloutSpec{
			"spec.template.spec":          {Template: &template},
			"spec.pools[1].template.spec": {Pools: []v1alpha1.Pool{{}, {Template: template}}},
		} {
			require.Zero(t, CheckSpec(spec, nil))
			spec.Sidecar = &v1alpha1.Sidecar{Enabled: true}
			require.True(t, CheckSpec(spec, nil).Stalls)
			require.Contains(t, CheckSpec(spec, nil).Message, field+want)
		}
	}
}
