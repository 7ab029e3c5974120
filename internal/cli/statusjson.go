package cli

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// printedRollout is a WorkerRollout as status -o writes it.
type printedRollout struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	// Unreadable takes the place of Spec, so that nobody applies a spec that lacks a field.
	Unreadable string                       `json:"unreadable,omitempty"`
	Spec       *v1alpha1.WorkerRolloutSpec  `json:"spec,omitempty"`
	Status     v1alpha1.WorkerRolloutStatus `json:"status,omitzero"`
}

type printedRolloutList struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ListMeta  `json:"metadata,omitzero"`
	Items           []printedRollout `json:"items"`
}

func printable(list *stored.WorkerRolloutList) printedRolloutList {
	printed := printedRolloutList{Metadata: list.ListMeta, Items: make([]printedRollout, len(list.Items))}
	printed.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("WorkerRolloutList"))
	for i, r := range list.Items {
		item := &printed.Items[i]
		item.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("WorkerRollout"))
		item.Metadata, item.Status = r.ObjectMeta, r.Status
		item.Metadata.ManagedFields = nil
		if r.Unreadable != nil {
			item.Unreadable = r.Unreadable.Error()
		} else {
			item.Spec = &r.Spec
		}
	}
	return printed
}
