//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/packaging/argocd"
	"github.com/neaptide-dev/neaptide/test/rig"
)

type (
	spec = v1alpha1.WorkerRolloutSpec
	edit = func(*spec)
)

func seconds(n int) *v1alpha1.Duration { return v1alpha1.NewDuration(time.Duration(n) * time.Second) }

// image runs the example worker with a heartbeat of 1 s, which the fast server needs.
func image(tag string, args ...string) edit {
	return func(s *spec) { s.Template = fastTemplate(tag, args...) }
}

func fastTemplate(tag string, args ...string) *corev1.PodTemplateSpec {
	return rig.Template(tag, append([]string{"--heartbeat=1s"}, args...)...)
}

// undeclared leaves Neaptide to find the task queues.
func undeclared(s *spec) { s.TaskQueues = nil }

func deleteAtOnce(s *spec) { s.Sunset.DeleteDelay = seconds(0) }

func (w *world) newRollout(name string, edits ...edit) *v1alpha1.WorkerRollout {
	r := &v1alpha1.WorkerRollout{ObjectMeta: w.meta(name), Spec: spec{
		Temporal:   v1alpha1.TemporalRef{Connection: "temporal", Namespace: w.namespace},
		TaskQueues: []string{"jobs"},
		Scaling:    v1alpha1.Scaling{Cooldown: seconds(9), ScaleDownWindow: seconds(5)},
	}}
	for _, e := range edits {
		e(&r.Spec)
	}
	return r
}

// write creates or edits the rollout.
func (w *world) write(edits ...edit) {
	w.Helper()
	if err := w.Kube.Get(w.Context(), w.key(rolloutName), &v1alpha1.WorkerRollout{}); apierrors.IsNotFound(err) {
		w.create(w.newRollout(rolloutName, edits...))
		return
	}
	patch(w, &v1alpha1.WorkerRollout{ObjectMeta: w.meta(rolloutName)}, func(r *v1alpha1.WorkerRollout) {
		for _, e := range edits {
			e(&r.Spec)
		}
	})
}

// apply writes the rollout, waits until Neaptide has seen it, and returns the target's build ID.
func (w *world) apply(edits ...edit) string {
	w.Helper()
	w.write(edits...)
	w.await("the spec to be observed", func() error {
		r := w.rollout()
		return await.Equal(r.Status.ObservedGeneration, r.Generation)
	})
	return w.rollout().Status.TargetBuildID
}

// deploy is apply, and a wait until the build is Current.
func (w *world) deploy(edits ...edit) string {
	w.Helper()
	build := w.apply(edits...)
	w.awaitLive(build)
	return build
}

func (w *world) awaitLive(build string) {
	w.Helper()
	w.awaitReason("Live")
	require.Equal(w, build, w.rollout().Status.CurrentBuildID)
	require.Equal(w, build, w.routing().current)
}

func (w *world) rollout() *v1alpha1.WorkerRollout {
	w.Helper()
	r := &v1alpha1.WorkerRollout{}
	require.NoError(w, w.Kube.Get(w.Context(), w.key(rolloutName), r))
	return r
}

func (w *world) ready() metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(w.rollout().Status.Conditions, v1alpha1.ConditionReady), metav1.Condition{})
}

// awaitCondition waits for a condition on the latest spec to give a reason, and returns its message.
func (w *world) awaitCondition(conditionType, reason string) (message string) {
	w.Helper()
	w.await(conditionType+" to be "+reason, func() error {
		r := w.rollout()
		c := meta.FindStatusCondition(r.Status.Conditions, conditionType)
		if c == nil || c.ObservedGeneration != r.Generation {
			return errors.New("there is no such condition for this generation")
		}
		message = c.Message
		return await.That(c.Reason == reason, "it is %s: %s", c.Reason, c.Message)
	})
	return message
}

func (w *world) awaitReason(reason string) string {
	w.Helper()
	return w.awaitCondition(v1alpha1.ConditionReady, reason)
}

// awaitStalled waits for a failure, which the tools that users judge by must see as one.
func (w *world) awaitStalled(reason string) string {
	w.Helper()
	message := w.awaitCondition(v1alpha1.ConditionStalled, reason)
	w.requireHealth(status.FailedStatus)
	return message
}

// requireHealth judges the rollout as Flux and Argo CD do.
func (w *world) requireHealth(want status.Status) {
	w.Helper()
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("WorkerRollout"))
	require.NoError(w, w.Kube.Get(w.Context(), w.key(rolloutName), object))
	result, err := status.Compute(object)
	require.NoError(w, err)
	require.Equal(w, want, result.Status, result.Message)
	health, message, err := argocd.Health(object)
	require.NoError(w, err)
	require.Equal(w, map[status.Status]string{
		status.CurrentStatus: "Healthy", status.InProgressStatus: "Progressing", status.FailedStatus: "Degraded",
	}[want], health, message)
}

func (w *world) version(build string) v1alpha1.VersionStatus {
	for _, v := range w.rollout().Status.Versions {
		if v.BuildID == build {
			return v
		}
	}
	return v1alpha1.VersionStatus{}
}

// control annotates the rollout, and waits until Neaptide has taken the request.
func (w *world) control(control v1alpha1.Control, build string) {
	w.Helper()
	patch(w, &v1alpha1.WorkerRollout{ObjectMeta: w.meta(rolloutName)}, func(r *v1alpha1.WorkerRollout) {
		metav1.SetMetaDataAnnotation(&r.ObjectMeta, string(control), build)
	})
	w.await("the request to be taken", func() error { return await.Equal(w.rollout().Annotations[string(control)], "") })
}

// nameOf returns the name of the Deployment of a build that has one pool.
func nameOf(build string) string { return render.ObjectName(rolloutName, build, v1alpha1.DefaultPool) }

// deployment returns nil if there is none of that name.
func (w *world) deployment(name string) *appsv1.Deployment {
	w.Helper()
	d := &appsv1.Deployment{}
	err := w.Kube.Get(w.Context(), w.key(name), d)
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(w, err)
	return d
}

func (w *world) hasReplicas(name string, want int32) func() error {
	return func() error {
		d := w.deployment(name)
		if d == nil {
			return fmt.Errorf("there is no Deployment %s", name)
		}
		return await.Equal(*d.Spec.Replicas, want)
	}
}

// awaitPods waits until a Deployment has exactly so many pods, all ready.
func (w *world) awaitPods(name string, want int32) {
	w.Helper()
	w.await(fmt.Sprintf("%s to have %d pods", name, want), func() error {
		if err := w.hasReplicas(name, want)(); err != nil {
			return err
		}
		return errors.Join(await.Equal(w.deployment(name).Status.ReadyReplicas, want), await.Equal(len(w.pods(name)), int(want)))
	})
}

func (w *world) pods(deployment string) []corev1.Pod {
	w.Helper()
	var list corev1.PodList
	if d := w.deployment(deployment); d != nil {
		require.NoError(w, w.Kube.List(w.Context(), &list, client.InNamespace(w.namespace), client.MatchingLabels(d.Spec.Selector.MatchLabels)))
	}
	return list.Items
}

func (w *world) podNames(deployment string) []string {
	var names []string
	for _, pod := range w.pods(deployment) {
		names = append(names, pod.Name)
	}
	return names
}

// awaitOnly waits until no trace is left of any other build, in Kubernetes or in Temporal.
func (w *world) awaitOnly(builds ...string) {
	w.Helper()
	w.await(fmt.Sprint("only these builds to be left: ", builds), func() error {
		return errors.Join(w.hasOnly(builds...), sameBuilds("Temporal", w.routing().builds, builds))
	})
}

func (w *world) hasOnly(builds ...string) error {
	var errs []error
	for _, list := range []client.ObjectList{&appsv1.DeploymentList{}, &kedav1alpha1.ScaledObjectList{}, &appsv1.ControllerRevisionList{}} {
		require.NoError(w, w.Kube.List(w.Context(), list, client.InNamespace(w.namespace)))
		items, err := meta.ExtractList(list)
		require.NoError(w, err)
		var found []string
		for _, item := range items {
			object, _ := item.(client.Object)
			found = append(found, object.GetAnnotations()[v1alpha1.BuildIDAnnotation])
		}
		errs = append(errs, sameBuilds(fmt.Sprintf("%T", list), found, builds))
	}
	return errors.Join(errs...)
}

func sameBuilds(where string, got, want []string) error {
	return await.That(slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))), "%s has %v", where, got)
}

// events returns the notes of the rollout's events with a reason.
func (w *world) events(reason string) []string {
	var list eventsv1.EventList
	require.NoError(w, w.Kube.List(w.Context(), &list, client.InNamespace(w.namespace)))
	var notes []string
	for _, e := range list.Items {
		if e.Regarding.Kind == "WorkerRollout" && e.Reason == reason {
			notes = append(notes, e.Note)
		}
	}
	return notes
}

func (w *world) awaitEvent(reason string) string {
	w.Helper()
	w.await("event "+reason, func() error { return await.That(len(w.events(reason)) > 0, "there is none") })
	return w.events(reason)[0]
}
