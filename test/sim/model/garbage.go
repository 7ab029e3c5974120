package model

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Delete deletes an object, or marks it if it has finalizers.
func (api *API) Delete(actor Actor, o client.Object) {
	switch live, ok := api.objects[o.GetNamespace()][idOf(o)]; {
	case !ok || live.GetDeletionTimestamp() != nil:
	case len(live.GetFinalizers()) == 0:
		api.remove(actor, live)
	default:
		set(api, actor, live, markDeleted)
	}
}

// DeleteOrphaning is a deletion with --cascade=orphan.
func (api *API) DeleteOrphaning(actor Actor, o client.Object) {
	api.orphaning = append(api.orphaning, o)
	set(api, actor, o, func(o client.Object) {
		controllerutil.AddFinalizer(o, metav1.FinalizerOrphanDependents)
		markDeleted(o)
	})
}

func markDeleted(o client.Object) {
	o.SetDeletionTimestamp(new(now()))
	o.SetGeneration(o.GetGeneration() + 1)
}

// releaseOrphans strips an owner from its dependents, and then removes the finalizer that asked for it.
func (api *API) releaseOrphans() {
	for _, owner := range api.orphaning {
		isOwner := func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() }
		for _, dependent := range api.objects.list(owner.GetNamespace(), func(o client.Object) bool { return slices.ContainsFunc(o.GetOwnerReferences(), isOwner) }) {
			set(api, Kubernetes, dependent, func(o client.Object) { o.SetOwnerReferences(slices.DeleteFunc(o.GetOwnerReferences(), isOwner)) })
		}
		set(api, Kubernetes, owner, func(o client.Object) { controllerutil.RemoveFinalizer(o, metav1.FinalizerOrphanDependents) })
	}
	api.orphaning = nil
}

// remove blames the garbage that it leaves on the same actor.
func (api *API) remove(actor Actor, o client.Object) {
	delete(api.objects[o.GetNamespace()], idOf(o))
	delete(api.exists, o.GetUID())
	api.onChange(actor, o, nil)
	for _, garbage := range api.objects.list(o.GetNamespace(), api.isGarbage) {
		api.Delete(actor, garbage)
	}
}

// isGarbage reports whether an object has owners, of which none is left.
func (api *API) isGarbage(o client.Object) bool {
	owners := o.GetOwnerReferences()
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(ref metav1.OwnerReference) bool { return api.exists[ref.UID] })
}
