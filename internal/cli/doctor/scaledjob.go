package doctor

import (
	"context"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

// specOf returns what can be decoded of an object's spec. Reading only the fields at hand keeps a bad one elsewhere from hiding them.
func specOf[Spec any](o *unstructured.Unstructured) Spec {
	var object struct {
		Spec Spec `json:"spec"`
	}
	data, _ := o.MarshalJSON() // It came as JSON.
	_ = stored.Decode(data, &object)
	return object.Spec
}

func (e *examination) listScaledJobs(ctx context.Context) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kedav1alpha1.GroupVersion.WithKind("ScaledJobList"))
	if err := e.Cluster.List(ctx, &list, client.InNamespace(e.Namespace)); err != nil && !meta.IsNoMatchError(err) {
		e.report(Skipped, "ScaledJobs", err.Error(), "Ask for the right to list them, or examine one namespace with -n")
	}
	for i := range list.Items {
		spec := specOf[struct {
			Triggers []kedav1alpha1.ScaleTriggers `json:"triggers"`
		}](&list.Items[i])
		e.scaledJobs = append(e.scaledJobs, scalable{&list.Items[i], spec.Triggers})
	}
}

func (e *examination) checkScaledJobs() {
	for _, job := range e.scaledJobs {
		if len(e.ours(job.triggers)) > 0 {
			e.report(Problem, nameOf("ScaledJob", job), "Neaptide cannot scale it: its metric is a number of pods, and Jobs cannot be scaled in",
				"Run the worker as a Deployment under a ScaledObject, or use KEDA's own temporal trigger")
		}
	}
}
