package contract

import (
	"errors"
	"fmt"
	"slices"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

const cooldown = 9 * time.Second

// autoscale gives a sleeping Deployment a ScaledObject. With a gang of 0 that has neither an idle count nor a minimum.
func (r Rig) autoscale(name string, gang int32) {
	r.run(name, 0, "--no-poll")
	so := kedav1alpha1.ScaledObject{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: name}, Spec: kedav1alpha1.ScaledObjectSpec{
		ScaleTargetRef: &kedav1alpha1.ScaleTarget{Name: name}, PollingInterval: new(int32(2)), CooldownPeriod: new(int32(cooldown / time.Second)),
		Triggers: []kedav1alpha1.ScaleTriggers{{Type: "external-push", Metadata: map[string]string{"scalerAddress": r.ScalerAddress}}},
		Advanced: &kedav1alpha1.AdvancedConfig{HorizontalPodAutoscalerConfig: &kedav1alpha1.HorizontalPodAutoscalerConfig{
			Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleDown: &autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: new(int32(0))}},
		}},
	}}
	if gang > 0 {
		so.Spec.IdleReplicaCount, so.Spec.MinReplicaCount = new(int32(0)), &gang
	}
	require.NoError(r, r.Kube.Create(r.Context(), &stored.ScaledObject{ScaledObject: so}))
}

func (r Rig) has(name string, replicas int32) func() bool {
	return func() bool { return *r.deployment(name).Spec.Replicas == replicas }
}

func (r Rig) scaledObject(name string) *stored.ScaledObject {
	so := &stored.ScaledObject{}
	require.NoError(r, r.Kube.Get(r.Context(), r.key(name), so))
	return so
}

func (r Rig) reports(name string, ready, active bool) func() bool {
	return func() bool {
		conditions := r.scaledObject(name).Status.Conditions
		isReady, isActive := conditions.GetReadyCondition(), conditions.GetActiveCondition()
		return isReady.IsTrue() == ready && isActive.IsTrue() == active
	}
}

func (r Rig) setCooldown(name string, seconds int32) {
	edit(r, name, &stored.ScaledObject{}, func(so *stored.ScaledObject) { so.Spec.CooldownPeriod = &seconds })
}

// gang: only an idle count with a minimum keeps a Deployment from sizes in between.
func gang(r Rig) {
	r.Answer(0, nil)
	r.autoscale("whole", 3)
	r.autoscale("loose", 0)
	r.Answer(1, nil)
	r.await("both to wake", func() bool { return r.has("whole", 3)() && r.has("loose", 1)() })
	r.Answer(4, nil)
	r.await("the HPA to follow", func() bool { return r.has("whole", 4)() && r.has("loose", 4)() })
	r.Answer(0, nil)
	r.await("both to sleep", func() bool {
		require.NotContains(r, []int32{1, 2}, *r.deployment("whole").Spec.Replicas)
		return r.has("whole", 0)() && r.has("loose", 0)()
	})
}

// scalerErrors: a raised minimum needs no higher answer, and the conditions tell an error from an idle pool.
// A long cooldown holds the count through both, and counts from the last active answer once it is shortened.
func scalerErrors(r Rig) {
	r.Answer(2, nil)
	r.autoscale("worker", 1)
	r.setCooldown("worker", v1alpha1.HeldCooldownSeconds)
	r.await("two pods", r.has("worker", 2))
	edit(r, "worker", &stored.ScaledObject{}, func(so *stored.ScaledObject) { so.Spec.MinReplicaCount = new(int32(3)) })
	r.await("three pods", r.has("worker", 3))
	// KEDA can raise the count before the HPA has the new minimum. The HPA then takes that pod back, until its next sync.
	r.throughout(2*cooldown, "the answer holds", func() bool { return *r.deployment("worker").Spec.Replicas >= 2 })
	r.await("three pods for good", r.has("worker", 3))
	r.await("Ready and Active", r.reports("worker", true, true))

	r.Answer(0, errors.New("unknown"))
	r.await("neither Ready nor Active", r.reports("worker", false, false))
	r.throughout(3*cooldown, "the count holds", r.has("worker", 3))
	require.Greater(r, time.Since(r.scaledObject("worker").Status.LastActiveTime.Time), 2*cooldown)
	r.Answer(0, nil)
	r.await("Ready alone", r.reports("worker", true, false))
	r.throughout(cooldown, "the cooldown holds", r.has("worker", 3))
	r.setCooldown("worker", int32(cooldown/time.Second))
	r.await("no pods", r.has("worker", 0))
}

// forced: force-activation keeps the pods through idle answers and errors, and wakes a pool even under errors. The cooldown follows it.
func forced(r Rig) {
	force := func(on bool) {
		edit(r, "worker", &stored.ScaledObject{}, func(so *stored.ScaledObject) {
			if delete(so.Annotations, kedav1alpha1.ForceActivationAnnotation); on {
				metav1.SetMetaDataAnnotation(&so.ObjectMeta, kedav1alpha1.ForceActivationAnnotation, "TRUE")
			}
		})
	}
	sinceActive := func() time.Duration { return time.Since(r.scaledObject("worker").Status.LastActiveTime.Time) }
	r.Answer(1, nil)
	r.autoscale("worker", 0)
	r.await("a pod", r.has("worker", 1))
	generation := r.scaledObject("worker").Generation
	force(true)
	r.Answer(0, nil)
	r.throughout(2*cooldown, "the pod stays", r.has("worker", 1))
	require.Less(r, sinceActive(), cooldown)
	require.Equal(r, generation, r.scaledObject("worker").Generation)

	r.Answer(0, errors.New("unknown"))
	r.await("Active alone", r.reports("worker", false, true))
	r.throughout(2*cooldown, "the pod stays", r.has("worker", 1))
	require.Greater(r, sinceActive(), cooldown)
	r.Answer(0, nil)
	force(false)
	r.await("no pods", r.has("worker", 0))

	r.Answer(0, errors.New("unknown"))
	r.await("neither Ready nor Active", r.reports("worker", false, false))
	force(true)
	r.await("a pod", r.has("worker", 1))
}

// steps: a policy limits the HPA's own steps. A raised minimum passes it by, and so does a lowered maximum.
func steps(r Rig) {
	respec := func(change func(*kedav1alpha1.ScaledObjectSpec)) {
		edit(r, "worker", &stored.ScaledObject{}, func(so *stored.ScaledObject) { change(&so.Spec) })
	}
	r.Answer(0, nil)
	r.autoscale("worker", 1)
	respec(func(spec *kedav1alpha1.ScaledObjectSpec) {
		spec.Advanced.HorizontalPodAutoscalerConfig.Behavior.ScaleUp = &autoscalingv2.HPAScalingRules{
			Policies: []autoscalingv2.HPAScalingPolicy{{Type: autoscalingv2.PodsScalingPolicy, Value: 1, PeriodSeconds: 600}},
		}
	})
	r.await("KEDA to take the edit in", r.reports("worker", true, false))
	r.throughout(3*time.Second, "it sleeps", r.has("worker", 0))
	r.Answer(6, nil)
	r.await("one step", r.has("worker", 2))
	r.throughout(35*time.Second, "no second step", r.has("worker", 2))
	respec(func(spec *kedav1alpha1.ScaledObjectSpec) { spec.MinReplicaCount = new(int32(4)) })
	r.await("the minimum", r.has("worker", 4))
	respec(func(spec *kedav1alpha1.ScaledObjectSpec) {
		spec.MinReplicaCount, spec.MaxReplicaCount = new(int32(1)), new(int32(3))
	})
	r.await("the maximum", r.has("worker", 3))
}

// store: locks, preconditions, finalizers, owners, and the order of a scale-in.
func store(r Rig) {
	r.run("worker", 3, "--no-poll")
	r.await("ready pods", func() bool { return r.deployment("worker").Status.ReadyReplicas == 3 })
	pod := r.pods("worker")[1]
	kept, owner := pod.Name, metav1.GetControllerOf(&pod)
	require.Equal(r, "ReplicaSet worker-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], owner.Kind+" "+owner.Name)
	edit(r, kept, &corev1.Pod{}, func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.PodDeletionCost, "9") })
	stale := r.deployment("worker")
	r.scale("worker", 1)
	require.Equal(r, kept, r.pods("worker")[0].Name)
	require.Greater(r, r.deployment("worker").Generation, stale.Generation)

	edited := stale.DeepCopy()
	edited.Labels = map[string]string{"edited": "yes"}
	require.True(r, apierrors.IsConflict(r.Kube.Patch(r.Context(), edited, client.MergeFromWithOptions(stale, client.MergeFromWithOptimisticLock{}))))
	require.True(r, apierrors.IsConflict(r.Kube.Delete(r.Context(), stale, client.Preconditions{UID: new(types.UID("other"))})))
	testGeneration := func(d *appsv1.Deployment) error {
		patch := fmt.Appendf(nil, `[{"op": "test", "path": "/metadata/generation", "value": %d}]`, d.Generation)
		return r.Kube.Patch(r.Context(), d.DeepCopy(), client.RawPatch(types.JSONPatchType, patch))
	}
	require.True(r, apierrors.IsInvalid(testGeneration(stale)))
	require.NoError(r, testGeneration(r.deployment("worker")))
	require.NoError(r, r.Kube.Patch(r.Context(), edited, client.MergeFrom(stale)))
	require.EqualValues(r, 1, *edited.Spec.Replicas, "a patch keeps what others have changed")

	var owners []*corev1.ConfigMap
	dependent := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: "dependent"}}
	for i, name := range []string{"first", "second"} {
		owners = append(owners, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: name, Finalizers: slices.Repeat([]string{"test/hold"}, i)}})
		require.NoError(r, r.Kube.Create(r.Context(), owners[i]))
		dependent.OwnerReferences = append(dependent.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: name, UID: owners[i].UID})
	}
	require.NoError(r, errors.Join(r.Kube.Create(r.Context(), dependent), r.Kube.Delete(r.Context(), owners[0]), r.Kube.Delete(r.Context(), owners[1])))
	exists := func() bool { return r.Kube.Get(r.Context(), r.key(dependent.Name), dependent) == nil }
	r.throughout(3*time.Second, "one owner is left", exists)
	edit(r, "second", &corev1.ConfigMap{}, func(o *corev1.ConfigMap) { o.Finalizers = nil })
	r.await("the garbage collector", func() bool { return !exists() })
}

// orphans: a deletion with --cascade=orphan strips the owner from its dependents, while the owner's own finalizer still holds it.
func orphans(r Rig) {
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: "owner", Finalizers: []string{"test/hold"}}}
	require.NoError(r, r.Kube.Create(r.Context(), owner))
	require.NoError(r, r.Kube.Create(r.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: r.Namespace, Name: "dependent", OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID}},
	}}))
	get := func(name string) (o corev1.ConfigMap) {
		require.NoError(r, r.Kube.Get(r.Context(), r.key(name), &o))
		return o
	}
	// The garbage collector must have seen the dependent first.
	r.throughout(2*time.Second, "it has an owner", func() bool { return len(get("dependent").OwnerReferences) == 1 })
	require.NoError(r, r.Kube.Delete(r.Context(), owner, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	r.await("the garbage collector's finalizer to go", func() bool { return slices.Equal(get("owner").Finalizers, []string{"test/hold"}) })
	require.Empty(r, get("dependent").OwnerReferences)
	edit(r, "owner", &corev1.ConfigMap{}, func(o *corev1.ConfigMap) { o.Finalizers = nil })
}
