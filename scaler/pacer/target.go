package pacer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// These bound the memory of a pass, which holds whole pods for one page only.
const (
	pageSize = 100
	maxPods  = 5000
)

// errUnsupported marks a target that no retry will make readable.
var errUnsupported = errors.New("its pods cannot be told")

// target is the workload that a ScaledObject scales.
type target struct {
	client.ObjectKey
	isDeployment bool
	replicas     int32
	selector     labels.Selector
}

// pod is what a pass keeps of one.
type pod struct {
	evidence.Pod
	resourceVersion string
	// writtenCost is the text of its deletion cost, or "".
	writtenCost string
	// replicaSet is "" if none controls it.
	replicaSet string
	// ofTarget means that its ReplicaSet is named after the target.
	ofTarget bool
}

func readTarget(ctx context.Context, c client.Client, so *stored.ScaledObject) (*target, error) {
	ref := so.Spec.ScaleTargetRef
	if ref == nil || ref.Name == "" {
		return nil, fmt.Errorf("spec.scaleTargetRef has no name, so %w", errUnsupported)
	}
	t := &target{
		ObjectKey:    client.ObjectKey{Namespace: so.Namespace, Name: ref.Name},
		isDeployment: (ref.Kind == "" || ref.Kind == "Deployment") && (ref.APIVersion == "" || ref.APIVersion == appsv1.SchemeGroupVersion.String()),
	}
	var err error
	if t.isDeployment {
		err = t.readDeployment(ctx, c)
	} else {
		err = t.readScale(ctx, c, so)
	}
	if err != nil {
		return nil, fmt.Errorf("read the scale target %q: %w", t.Name, err)
	}
	return t, nil
}

func (t *target) readDeployment(ctx context.Context, c client.Reader) (err error) {
	var d appsv1.Deployment
	if err := c.Get(ctx, t.ObjectKey, &d); err != nil {
		return err
	}
	t.replicas = ptr.Deref(d.Spec.Replicas, 1)
	t.selector, err = metav1.LabelSelectorAsSelector(d.Spec.Selector)
	return err
}

// readScale takes the kind from KEDA, which has checked that it exists and can be scaled.
func (t *target) readScale(ctx context.Context, c client.Client, so *stored.ScaledObject) error {
	if so.Status.ScaleTargetGVKR == nil {
		return fmt.Errorf("KEDA has not found its kind, so %w", errUnsupported)
	}
	var object, answer unstructured.Unstructured
	object.SetGroupVersionKind(so.Status.ScaleTargetGVKR.GroupVersionKind())
	object.SetNamespace(t.Namespace)
	object.SetName(t.Name)
	answer.SetGroupVersionKind(autoscalingv1.SchemeGroupVersion.WithKind("Scale"))
	if err := c.SubResource("scale").Get(ctx, &object, &answer); err != nil {
		return err
	}
	var scale autoscalingv1.Scale
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(answer.Object, &scale); err != nil {
		return err
	}
	selector, err := labels.Parse(scale.Status.Selector)
	if err != nil || selector.Empty() {
		return fmt.Errorf("its scale has no selector, so %w", errUnsupported)
	}
	t.replicas, t.selector = scale.Spec.Replicas, selector
	return nil
}

// listPods leaves out those that are terminating or have finished.
func (t *target) listPods(ctx context.Context, c client.Reader) (pods []pod, err error) {
	for next, more := "", t.replicas > 0; more; more = next != "" {
		var page corev1.PodList
		err := c.List(ctx, &page, client.InNamespace(t.Namespace), client.MatchingLabelsSelector{Selector: t.selector}, client.Limit(pageSize), client.Continue(next))
		if err != nil {
			return nil, fmt.Errorf("list the pods of %q: %w", t.Name, err)
		}
		for i := range page.Items {
			if p := &page.Items[i]; p.DeletionTimestamp == nil && p.Status.Phase != corev1.PodSucceeded && p.Status.Phase != corev1.PodFailed {
				pods = append(pods, t.summarize(p))
			}
		}
		if next = page.Continue; len(pods) > maxPods {
			return nil, fmt.Errorf("%q has over %d pods, so %w", t.Name, maxPods, errUnsupported)
		}
	}
	// A selector can also match the pods of a Job, or of a second Deployment.
	if t.isDeployment && slices.ContainsFunc(pods, func(p pod) bool { return p.ofTarget }) {
		pods = slices.DeleteFunc(pods, func(p pod) bool { return !p.ofTarget })
	}
	return pods, nil
}

func (t *target) summarize(p *corev1.Pod) pod {
	summary := pod{Pod: evidence.Pod{Name: p.Name}, resourceVersion: p.ResourceVersion}
	summary.setCost(p.Annotations[corev1.PodDeletionCost])
	summary.Ready = slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil && owner.Kind == "ReplicaSet" {
		summary.replicaSet, summary.ofTarget = owner.Name, owner.Name == t.Name+"-"+p.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	}
	return summary
}

// setCost takes a text that is no number for 0, as a ReplicaSet does.
func (p *pod) setCost(text string) {
	p.writtenCost, p.Cost = text, 0
	if cost, err := strconv.ParseInt(text, 10, 32); err == nil {
		p.Cost = int32(cost)
	}
}

func (t *target) poolOf(pods []pod) evidence.Pool {
	shown := evidence.Pool{State: evidence.PoolRead, Workload: t.Name, Replicas: t.replicas, Ordered: true}
	for _, p := range pods {
		shown.Pods = append(shown.Pods, p.Pod)
		shown.Ordered = shown.Ordered && p.replicaSet != "" && p.replicaSet == pods[0].replicaSet
	}
	return shown
}
