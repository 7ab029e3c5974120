//go:build e2e

package e2e

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/pacer"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// ownName names the user's Deployment and ScaledObject.
const ownName = "worker"

// endless runs until its workflow is terminated.
var endless = worker.JobInput{Duration: time.Hour, HeartbeatTimeout: 15 * time.Second}

func (w *world) scalerOnlyRelease() rig.Release {
	r, err := w.Install(w.Context(), w.Programs, w.releaseName(), "--set=scalerOnly=true,crds.install=false,sampleInterval=3s,watchNamespaces={"+w.namespace+"}")
	require.NoError(w, err)
	return r
}

func (w *world) queueTrigger() kedav1alpha1.ScaleTriggers {
	return kedav1alpha1.ScaleTriggers{Type: "external-push", Metadata: map[string]string{
		"scalerAddress": w.neaptide.GRPC, "endpoint": w.address, "namespace": w.namespace, "taskQueue": "jobs",
		"targetQueueSize": "1", "targetSlotUtilization": "100", "scaleDownWindow": "5s",
	}}
}

// ownWorker is unversioned, and has one slot.
func (w *world) ownWorker() *appsv1.Deployment {
	d := rig.Deployment(w.namespace, ownName, rig.Version{Address: w.server.Address, TemporalNamespace: w.namespace, BuildID: "v1"}, "--heartbeat=1s", "--slots=1")
	d.Spec.Replicas = new(int32(0))
	return d
}

func (w *world) ownScaledObject(maxReplicas int32) *kedav1alpha1.ScaledObject {
	return &kedav1alpha1.ScaledObject{ObjectMeta: w.meta(ownName), Spec: kedav1alpha1.ScaledObjectSpec{
		ScaleTargetRef: &kedav1alpha1.ScaleTarget{Name: ownName}, PollingInterval: new(int32(2)), CooldownPeriod: new(int32(6)),
		MaxReplicaCount: &maxReplicas, Triggers: []kedav1alpha1.ScaleTriggers{w.queueTrigger()},
		Advanced: &kedav1alpha1.AdvancedConfig{HorizontalPodAutoscalerConfig: &kedav1alpha1.HorizontalPodAutoscalerConfig{
			Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleDown: &autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: new(int32(0))}},
		}},
	}}
}

func (w *world) liveScaledObject() *kedav1alpha1.ScaledObject {
	so := &kedav1alpha1.ScaledObject{}
	require.NoError(w, w.Kube.Get(w.Context(), w.key(ownName), so))
	return so
}

func (w *world) isHeld(want bool) func() error {
	return func() error {
		so := w.liveScaledObject()
		_, labelled := so.Labels[pacer.HoldLabel]
		return errors.Join(await.Equal(so.NeedToForceActivation(), want), await.Equal(labelled, want))
	}
}

func (w *world) terminate(runs ...workflowRun) {
	for _, r := range runs {
		require.NoError(w, w.temporal.TerminateWorkflow(w.Context(), r.GetID(), "", "no longer needed"))
	}
}

// occupyOnlyTheNewestOfFive returns the one job that is left running, and its pod.
func (w *world) occupyOnlyTheNewestOfFive() (job workflowRun, newest string) {
	so := w.ownScaledObject(4)
	so.Spec.MinReplicaCount = new(int32(4))
	w.create(w.ownWorker(), so)
	w.awaitPods(ownName, 4)
	fillers := []workflowRun{w.job(endless), w.job(endless), w.job(endless), w.job(endless)}
	w.awaitActivities(fillers...)
	older := w.podNames(ownName)

	job = w.job(worker.JobInput{Duration: 2 * time.Minute})
	patch(w, so, func(so *kedav1alpha1.ScaledObject) {
		so.Spec.MinReplicaCount, so.Spec.MaxReplicaCount = new(int32(5)), new(int32(5))
	})
	w.awaitActivities(job)
	w.awaitPods(ownName, 5)
	w.awaitExplanation(ownName, "five busy pods", func(e *pb.Explanation) bool { return len(busyWorkers(e)) == 5 })
	patch(w, so, func(so *kedav1alpha1.ScaledObject) { so.Spec.MinReplicaCount = nil })
	w.terminate(fillers...)

	added := slices.DeleteFunc(w.podNames(ownName), func(name string) bool { return slices.Contains(older, name) })
	require.Len(w, added, 1)
	return job, added[0]
}

func TestOwnScaledObjectShrinksToTheBusyPod(t *testing.T) {
	w := newWorld(t, setup{minutes: 3, byHand: true})
	w.neaptide = w.serveRelease(w.scalerOnlyRelease())
	job, newest := w.occupyOnlyTheNewestOfFive()
	generation := w.liveScaledObject().Generation

	w.awaitPods(ownName, 1)
	require.Equal(t, []string{newest}, w.podNames(ownName))
	require.NoError(t, w.activityRuns(job), "the pool shrinks while the activity runs")
	result := w.result(job)
	assert.Equal(t, newest, result.Pod)
	assert.Equal(t, 1, result.Attempt)

	w.awaitPods(ownName, 0)
	assert.NoError(t, w.isHeld(false)())
	assert.Equal(t, generation, w.liveScaledObject().Generation, "the spec is the user's")
}

func TestOwnScaledObjectKeepsItsSizeWherePodsCannotBeMarked(t *testing.T) {
	t.Parallel()
	for name, serve := range map[string]func(*world) *rig.Neaptide{
		"no cluster": func(w *world) *rig.Neaptide { return w.serve("--no-cluster") },
		"no rights": func(w *world) *rig.Neaptide {
			release := w.scalerOnlyRelease()
			patch(w, &rbacv1.Role{ObjectMeta: w.meta(w.releaseName())}, func(role *rbacv1.Role) {
				role.Rules = []rbacv1.PolicyRule{{
					APIGroups: []string{"", "keda.sh", "neaptide.dev"}, Resources: []string{"secrets", "scaledobjects", "workerconnections"}, Verbs: []string{"get"},
				}}
			})
			// The world's own way to serve would fail the test for the refusals in the log.
			n, err := w.ServeRelease(w.Context(), "neaptide-"+w.namespace, release)
			require.NoError(w, err)
			w.Cleanup(func() { assert.NoError(w, n.Stop()) })
			return n
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, setup{minutes: 3, byHand: true})
			w.neaptide = serve(w)
			job, _ := w.occupyOnlyTheNewestOfFive()
			w.await("the activity to end", func() error {
				size := w.hasReplicas(ownName, 5)()
				runs := w.activityRuns(job) == nil
				if runs {
					require.NoError(t, size, "the count fell while a pod was busy")
				}
				return await.That(!runs, "it runs")
			})
			assert.Equal(t, 1, w.result(job).Attempt)
			w.awaitPods(ownName, 0)
		})
	}
}

// inactiveScaler gives outright the answer that KEDA makes of a poll that it misreads.
type inactiveScaler struct {
	externalscaler.UnimplementedExternalScalerServer
	polls atomic.Int64
}

func (*inactiveScaler) GetMetricSpec(context.Context, *externalscaler.ScaledObjectRef) (*externalscaler.GetMetricSpecResponse, error) {
	return &externalscaler.GetMetricSpecResponse{MetricSpecs: []*externalscaler.MetricSpec{{MetricName: "neaptide-pods", TargetSize: 1}}}, nil
}

func (*inactiveScaler) GetMetrics(context.Context, *externalscaler.GetMetricsRequest) (*externalscaler.GetMetricsResponse, error) {
	return &externalscaler.GetMetricsResponse{MetricValues: []*externalscaler.MetricValue{{MetricName: "neaptide-pods"}}}, nil
}

func (s *inactiveScaler) IsActive(context.Context, *externalscaler.ScaledObjectRef) (*externalscaler.IsActiveResponse, error) {
	s.polls.Add(1)
	return &externalscaler.IsActiveResponse{}, nil
}

func TestOwnScaledObjectLosesNoPodToAMisreadPoll(t *testing.T) {
	w := newWorld(t, setup{minutes: 1, byHand: true})
	w.neaptide = w.serveRelease(w.scalerOnlyRelease())
	w.create(w.ownWorker(), w.ownScaledObject(1))
	job := w.job(endless)
	w.awaitActivities(job)
	w.await("the hold", w.isHeld(true))

	w.neaptide.Kill()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", w.neaptide.GRPC)
	require.NoError(t, err)
	inactive, server := &inactiveScaler{}, grpc.NewServer()
	externalscaler.RegisterExternalScalerServer(server, inactive)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	w.await("inactive polls for over two cooldowns", func() error {
		require.NoError(t, w.hasReplicas(ownName, 1)())
		return await.That(inactive.polls.Load() >= 12, "there were %d", inactive.polls.Load())
	})
	server.Stop()

	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.terminate(job)
	w.awaitPods(ownName, 0)
	require.NoError(t, w.isHeld(false)())
	assert.Equal(t, []int32{0, 1, 0}, w.history.sizes(ownName))
}

func TestOwnScaledObjectIsHeldThroughAnOutageOnlyIfAwake(t *testing.T) {
	w := newWorld(t, setup{minutes: 2, byHand: true, proxy: true})
	w.neaptide = w.serveRelease(w.scalerOnlyRelease())
	so := w.ownScaledObject(1)
	so.Spec.CooldownPeriod = new(int32(3600))
	w.create(w.ownWorker(), so)
	w.result(w.job(worker.JobInput{}))
	w.awaitScalerReason(ownName, "Idle")
	w.await("no hold in the cooldown", w.isHeld(false))

	w.proxy.refuse(func(context.Context, string) error { return errors.New("down") })
	w.await("the hold", w.isHeld(true))
	// The next poll is an hour away, so that none can come between this and the Keeper's pass.
	patch(w, so, func(so *kedav1alpha1.ScaledObject) { so.Spec.PollingInterval = new(int32(3600)) })
	w.throughout(5*time.Second, "the poll after the edit takes no pod", w.hasReplicas(ownName, 1))
	patch(w, &appsv1.Deployment{ObjectMeta: w.meta(ownName)}, func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) })
	w.await("no hold at zero", w.isHeld(false))
	patch(w, so, func(so *kedav1alpha1.ScaledObject) { so.Spec.PollingInterval = new(int32(2)) })
	w.throughout(10*time.Second, "the outage wakes nothing", w.hasReplicas(ownName, 0))
}

func TestOwnScaledObjectIsReleasedWhenTheTriggerIsEditedOut(t *testing.T) {
	w := newWorld(t, setup{byHand: true})
	w.neaptide = w.serveRelease(w.scalerOnlyRelease())
	// A StatefulSet shows that the target may be of another kind.
	d, so := w.ownWorker(), w.ownScaledObject(1)
	so.Spec.ScaleTargetRef.Kind, so.Spec.Triggers[0].Metadata["floor"] = "StatefulSet", "1"
	ours := maps.Clone(so.Spec.Triggers[0].Metadata)
	w.create(&appsv1.StatefulSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.StatefulSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}, so)
	setTrigger := func(kind string, metadata map[string]string) {
		patch(w, &kedav1alpha1.ScaledObject{ObjectMeta: w.meta(ownName)}, func(so *kedav1alpha1.ScaledObject) {
			so.Spec.Triggers = []kedav1alpha1.ScaleTriggers{{Type: kind, Metadata: maps.Clone(metadata)}}
		})
	}
	cron := map[string]string{"timezone": "UTC", "start": "0 1 1 1 *", "end": "1 1 1 1 *", "desiredReplicas": "1"}

	w.await("the hold", w.isHeld(true))
	setTrigger("cron", cron)
	w.await("the hold to be lifted", w.isHeld(false))

	require.NoError(t, w.neaptide.Stop())
	require.NoError(t, w.neaptide.Restart(t.Context()))
	setTrigger("external-push", ours)
	w.await("the second hold", w.isHeld(true))
	w.neaptide.Kill()
	setTrigger("cron", cron)
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.await("the hold to be lifted after a start", w.isHeld(false))
}

// awaitRefusal waits until KEDA shows the scaler's error in an event.
func (w *world) awaitRefusal(text string) {
	w.Helper()
	w.await("an event that says "+text, func() error {
		var events eventsv1.EventList
		require.NoError(w, w.Kube.List(w.Context(), &events, client.InNamespace(w.namespace)))
		return await.That(slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool { return strings.Contains(e.Note, text) }), "there is none")
	})
}

func TestEmptyVersionVariableIsRefused(t *testing.T) {
	w := newWorld(t, setup{byHand: true})
	w.neaptide = w.serveRelease(w.scalerOnlyRelease())
	so := w.ownScaledObject(1)
	w.create(w.ownWorker(), so)
	w.awaitScalerReason(ownName, "Idle")

	// KEDA drops both keys, so its calls stay as they were.
	patch(w, so, func(so *kedav1alpha1.ScaledObject) {
		maps.Copy(so.Spec.Triggers[0].Metadata, map[string]string{"workerDeploymentNameFromEnv": "TEMPORAL_DEPLOYMENT_NAME", "workerDeploymentBuildIdFromEnv": "NO_SUCH_VARIABLE"})
	})
	w.awaitRefusal("NO_SUCH_VARIABLE")
	w.job(worker.JobInput{})
	w.throughout(20*time.Second, "the queue's backlog wakes nothing", w.hasReplicas(ownName, 0))
}

func TestScaledJobIsRefused(t *testing.T) {
	w := newWorld(t, setup{byHand: true})
	w.neaptide = w.serveRelease(w.scalerOnlyRelease())
	template := w.ownWorker().Spec.Template
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	w.job(worker.JobInput{})
	trigger := w.queueTrigger()
	trigger.Type = "external"
	scaledJob := &kedav1alpha1.ScaledJob{ObjectMeta: w.meta(ownName), Spec: kedav1alpha1.ScaledJobSpec{
		JobTargetRef: &batchv1.JobSpec{Template: template}, PollingInterval: new(int32(2)), Triggers: []kedav1alpha1.ScaleTriggers{trigger},
	}}
	w.create(scaledJob)
	defer func() { assert.NoError(t, w.Kube.Delete(t.Context(), scaledJob)) }()

	w.awaitRefusal("KEDA cannot scale Jobs in")
	var jobs batchv1.JobList
	require.NoError(t, w.Kube.List(t.Context(), &jobs, client.InNamespace(w.namespace)))
	assert.Empty(t, jobs.Items)
}
