package model

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"sync"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/applyconfigurations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(errors.Join(appsv1.AddToScheme(s), kedav1alpha1.AddToScheme(s)))
	return s
}()

var (
	deploymentKind   = appsv1.SchemeGroupVersion.WithKind("Deployment")
	scaledObjectKind = kedav1alpha1.GroupVersion.WithKind("ScaledObject")
)

type endpoint struct {
	kind        schema.GroupVersionKind
	subresource string
}

// fieldManagers are the API server's own. Other kinds have no managed fields here.
var fieldManagers = sync.OnceValue(func() map[endpoint]*managedfields.FieldManager {
	builtIn := applyconfigurations.NewTypeConverter(scheme)
	managers := map[endpoint]*managedfields.FieldManager{}
	for e, converter := range map[endpoint]managedfields.TypeConverter{
		{deploymentKind, ""}: builtIn, {deploymentKind, "scale"}: builtIn, {scaledObjectKind, ""}: managedfields.NewDeducedTypeConverter(),
	} {
		manager, err := managedfields.NewDefaultFieldManager(converter, scheme, scheme, scheme, e.kind, e.kind.GroupVersion(), e.subresource, nil)
		utilruntime.Must(err)
		managers[e] = manager
	}
	return managers
})

// managedPart returns a shallow copy of an object with its kind and without its status, or nil if its fields are not managed.
func managedPart(o client.Object) client.Object {
	var part client.Object
	switch o := o.(type) {
	case *appsv1.Deployment:
		part = &appsv1.Deployment{ObjectMeta: o.ObjectMeta, Spec: o.Spec}
		part.GetObjectKind().SetGroupVersionKind(deploymentKind)
	case *stored.ScaledObject:
		part = &kedav1alpha1.ScaledObject{ObjectMeta: o.ObjectMeta, Spec: o.Spec}
		part.GetObjectKind().SetGroupVersionKind(scaledObjectKind)
	}
	return part
}

// recordUpdate sets the managed fields of after, for a write that is not an apply.
func recordUpdate(before, after client.Object, manager, subresource string) {
	part := managedPart(after)
	if part == nil {
		return
	}
	updated, err := fieldManagers()[endpoint{part.GetObjectKind().GroupVersionKind(), subresource}].Update(managedPart(before), part, manager)
	utilruntime.Must(err)
	recorded, _ := updated.(client.Object)
	after.SetManagedFields(recorded.GetManagedFields())
}

// recordScale is recordUpdate for the scale subresource. It does nothing once only that manages the replicas.
func recordScale(before, after *appsv1.Deployment) {
	if slices.ContainsFunc(before.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return e.Subresource == "" && bytes.Contains(e.FieldsV1.GetRawBytes(), []byte(`"f:replicas"`))
	}) {
		recordUpdate(before, after, "autoscaler", "scale")
	}
}

// applied returns what an apply makes of an object.
func applied(live client.Object, body *unstructured.Unstructured, manager string, force bool) (client.Object, error) {
	merged, err := fieldManagers()[endpoint{kind: body.GroupVersionKind()}].Apply(managedPart(live), body, manager, force)
	if err != nil {
		return nil, err
	}
	result, _ := live.DeepCopyObject().(client.Object)
	for _, name := range []string{"ObjectMeta", "Spec"} {
		field(result, name).Set(reflect.ValueOf(merged).Elem().FieldByName(name))
	}
	return result, nil
}
