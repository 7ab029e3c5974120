package pacer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// busyCost is the deletion cost of a pod that must stay. Any other value is someone else's.
const busyCost = "1000"

// marks remembers, by pod, when this replica took a mark off.
type marks map[string]undoing

// plan returns the pods whose mark is to change, those that get one first. keep names the workers that must stay.
func (m marks) plan(now time.Time, pods []pod, keep []temporal.Origin) []*pod {
	var mark, unmark []*pod
	unwanted := map[string]bool{}
	for i := range pods {
		p := &pods[i]
		stays := slices.ContainsFunc(keep, func(worker temporal.Origin) bool { return worker.RunsIn(p.Name) })
		unwanted[p.Name] = !stays
		switch {
		case p.replicaSet == "": // Nothing else reads deletion costs.
		case stays && p.writtenCost == "":
			mark = append(mark, p)
		case !stays && p.writtenCost == busyCost && m[p.Name].allowed(now):
			unmark = append(unmark, p)
		}
	}
	maps.DeleteFunc(m, func(name string, _ undoing) bool { return !unwanted[name] })
	return append(mark, unmark...)
}

// set makes a scale-in take the other pods first. It notes each change in pods, and stops at the first that fails.
func (m marks) set(ctx context.Context, c client.Writer, namespace string, planned []*pod) error {
	for _, p := range planned {
		var cost *string
		if p.writtenCost != busyCost {
			cost = new(busyCost)
		}
		object := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: p.Name}}
		patch := metadataPatch{ResourceVersion: p.resourceVersion, Annotations: map[string]*string{corev1.PodDeletionCost: cost}}
		if err := patch.apply(ctx, c, object); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("set the deletion cost of pod %s: %w", p.Name, err)
		}
		if p.setCost(ptr.Deref(cost, "")); cost == nil {
			m[p.Name] = m[p.Name].again(time.Now())
		}
	}
	return nil
}
