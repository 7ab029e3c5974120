package pacer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// busyCost is the deletion cost of a pod that runs tasks. Any other value is someone else's.
const busyCost = "1000"

// protectBusyPods makes a scale-in take idle pods first. A pod that no heartbeat names is left alone.
// last describes the workers of the call before, so that pods, which are not cached, are read only after a change.
func protectBusyPods(ctx context.Context, writer client.Writer, reader client.Reader, d *appsv1.Deployment, workers []evidence.Worker, last *string) error {
	described := describe(workers)
	if described == *last {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
	var pods corev1.PodList
	if err == nil {
		err = reader.List(ctx, &pods, client.InNamespace(d.Namespace), client.MatchingLabelsSelector{Selector: selector})
	}
	if err != nil {
		return fmt.Errorf("list the pods of Deployment %s: %w", d.Name, err)
	}
	var errs []error
	for i := range pods.Items {
		if pod, before := &pods.Items[i], pods.Items[i].DeepCopy(); setCost(pod, workers) {
			errs = append(errs, client.IgnoreNotFound(writer.Patch(ctx, pod, client.MergeFrom(before))))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("set the deletion costs of Deployment %s: %w", d.Name, err)
	}
	*last = described
	return nil
}

func setCost(pod *corev1.Pod, workers []evidence.Worker) (changed bool) {
	var named, busy bool
	for _, w := range workers {
		if w.RunsIn(pod.Name) {
			named, busy = true, busy || w.Busy()
		}
	}
	switch cost, set := pod.Annotations[corev1.PodDeletionCost]; {
	case pod.DeletionTimestamp != nil:
		return false
	case busy && !set:
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.PodDeletionCost, busyCost)
	case named && !busy && cost == busyCost:
		delete(pod.Annotations, corev1.PodDeletionCost)
	default:
		return false
	}
	return true
}

func describe(workers []evidence.Worker) string {
	lines := make([]string, len(workers))
	for i, w := range workers {
		lines[i] = fmt.Sprint(w.PodKey(), w.Busy())
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
