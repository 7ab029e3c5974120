// Package stored reads custom resources that the API server has let in, but that Go cannot decode.
//
// One such object would fail every list of its kind, and so stop every tenant. These
// types take the place of the plain ones in a client's scheme. They always decode,
// and say in Unreadable if a field had to be left out. Change one only by a patch.
package stored

import (
	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// NewScheme knows Kubernetes' own kinds, and those of this package.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	scheme.AddKnownTypes(v1alpha1.GroupVersion, &WorkerRollout{}, &WorkerRolloutList{}, &WorkerConnection{}, &WorkerConnectionList{})
	scheme.AddKnownTypes(kedav1alpha1.GroupVersion, &ScaledObject{}, &ScaledObjectList{})
	metav1.AddToGroupVersion(scheme, v1alpha1.GroupVersion)
	metav1.AddToGroupVersion(scheme, kedav1alpha1.GroupVersion)
	return scheme
}

// List is a list of objects of this package.
type List[T any, P interface {
	*T
	runtime.Object
}] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []T `json:"items"`
}

func (l *List[T, P]) deepCopy() List[T, P] {
	clone := List[T, P]{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]T, len(l.Items))}
	for i := range l.Items {
		item, _ := P(&l.Items[i]).DeepCopyObject().(P)
		clone.Items[i] = *item
	}
	return clone
}

// WorkerRollout is a stored WorkerRollout.
type WorkerRollout struct {
	v1alpha1.WorkerRollout `json:",inline"`
	// Unreadable is nil if the object is whole.
	Unreadable error `json:"-"`
}

// WorkerRolloutList is a list of them.
type WorkerRolloutList struct {
	List[WorkerRollout, *WorkerRollout] `json:",inline"`
}

// UnmarshalJSON never fails.
func (o *WorkerRollout) UnmarshalJSON(data []byte) error {
	*o = WorkerRollout{}
	o.Unreadable = Decode(data, &o.WorkerRollout)
	return nil
}

// DeepCopy returns a copy that shares nothing that can change.
func (o *WorkerRollout) DeepCopy() *WorkerRollout {
	return &WorkerRollout{*o.WorkerRollout.DeepCopy(), o.Unreadable}
}

// DeepCopyObject implements runtime.Object.
func (o *WorkerRollout) DeepCopyObject() runtime.Object { return o.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *WorkerRolloutList) DeepCopyObject() runtime.Object { return &WorkerRolloutList{l.deepCopy()} }

// WorkerConnection is a stored WorkerConnection.
type WorkerConnection struct {
	v1alpha1.WorkerConnection `json:",inline"`
	// Unreadable is nil if the object is whole.
	Unreadable error `json:"-"`
}

// WorkerConnectionList is a list of them.
type WorkerConnectionList struct {
	List[WorkerConnection, *WorkerConnection] `json:",inline"`
}

// UnmarshalJSON never fails.
func (o *WorkerConnection) UnmarshalJSON(data []byte) error {
	*o = WorkerConnection{}
	o.Unreadable = Decode(data, &o.WorkerConnection)
	return nil
}

// DeepCopy returns a copy that shares nothing that can change.
func (o *WorkerConnection) DeepCopy() *WorkerConnection {
	return &WorkerConnection{*o.WorkerConnection.DeepCopy(), o.Unreadable}
}

// DeepCopyObject implements runtime.Object.
func (o *WorkerConnection) DeepCopyObject() runtime.Object { return o.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *WorkerConnectionList) DeepCopyObject() runtime.Object {
	return &WorkerConnectionList{l.deepCopy()}
}

// ScaledObject is a stored ScaledObject.
type ScaledObject struct {
	kedav1alpha1.ScaledObject `json:",inline"`
	// Unreadable is nil if the object is whole.
	Unreadable error `json:"-"`
}

// ScaledObjectList is a list of them.
type ScaledObjectList struct {
	List[ScaledObject, *ScaledObject] `json:",inline"`
}

// UnmarshalJSON never fails.
func (o *ScaledObject) UnmarshalJSON(data []byte) error {
	*o = ScaledObject{}
	o.Unreadable = Decode(data, &o.ScaledObject)
	return nil
}

// DeepCopy returns a copy that shares nothing that can change.
func (o *ScaledObject) DeepCopy() *ScaledObject {
	return &ScaledObject{*o.ScaledObject.DeepCopy(), o.Unreadable}
}

// DeepCopyObject implements runtime.Object.
func (o *ScaledObject) DeepCopyObject() runtime.Object { return o.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *ScaledObjectList) DeepCopyObject() runtime.Object { return &ScaledObjectList{l.deepCopy()} }
