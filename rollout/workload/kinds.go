// Package workload finds, applies and deletes the Kubernetes objects of a rollout's builds.
package workload

import (
	"reflect"
	"slices"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

// path leads to a field.
type path []string

// kind is all that this package knows about one kind of object.
type kind struct {
	gvk       schema.GroupVersionKind
	newObject func() client.Object
	newList   func() client.ObjectList
	// ceded are set at creation, and then left to others.
	ceded []path
	// exclusive is where whatever others add is removed again, but for ceded fields.
	exclusive path
}

var (
	templatePath = path{"spec", "template"}
	minimumPath  = path{"spec", "minReplicaCount"}
)

// kinds are in the order of deletion. KEDA reports errors about a ScaledObject without a target.
var kinds = []kind{{
	gvk:       kedav1alpha1.GroupVersion.WithKind("ScaledObject"),
	newObject: func() client.Object { return &stored.ScaledObject{} },
	newList:   func() client.ObjectList { return &stored.ScaledObjectList{} },
	ceded:     []path{minimumPath, {"spec", "cooldownPeriod"}, {"spec", "initialCooldownPeriod"}},
	exclusive: path{"spec"},
}, {
	gvk:       policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"),
	newObject: func() client.Object { return &policyv1.PodDisruptionBudget{} },
	newList:   func() client.ObjectList { return &policyv1.PodDisruptionBudgetList{} },
	exclusive: path{"spec"},
}, {
	gvk:       appsv1.SchemeGroupVersion.WithKind("Deployment"),
	newObject: func() client.Object { return &appsv1.Deployment{} },
	newList:   func() client.ObjectList { return &appsv1.DeploymentList{} },
	ceded:     []path{{"spec", "replicas"}},
	// The template's labels and annotations are not: kubectl rollout restart and reloaders add theirs.
	exclusive: path{"spec", "template", "spec"},
}}

// kindOf takes an object of one of the kinds. Each Go type has its kind's name.
func kindOf(o client.Object) kind {
	name := reflect.TypeOf(o).Elem().Name()
	return kinds[slices.IndexFunc(kinds, func(k kind) bool { return k.gvk.Kind == name })]
}
