package workload

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// The field managers.
const (
	// fieldManager is also the name under which the API server records the program's plain writes.
	fieldManager = "neaptide"
	// cededManager holds what we have set once and no longer apply. A field without an owner could not be taken back.
	cededManager = "neaptide-ceded"
)

// TrimManagedFields is a cache's transform. It keeps only the entries that can show someone else's edit.
func TrimManagedFields(o metav1.Object) {
	o.SetManagedFields(slices.Clone(slices.DeleteFunc(o.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return !isForeign(e) })))
}

func isForeign(e metav1.ManagedFieldsEntry) bool {
	return e.Manager != fieldManager && e.Subresource == ""
}

// editedByOthers reports whether someone else has set a field that should be ours alone.
func editedByOthers(live client.Object, k kind) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return isForeign(e) && !k.oursAlone(fieldsOf(e)).Empty()
	})
}

func (k kind) oursAlone(fields *fieldpath.Set) *fieldpath.Set {
	return under(fields, k.exclusive).RecursiveDifference(setOf(k.ceded...))
}

// takeOver returns the managed fields with which an apply removes all that it does not name, and whether those are new.
//
// An apply removes only what the same manager has applied before. So what we wrote
// with a create, and what others have added where they should not, must count as applied.
// Ceded fields must not, or leaving out replicas would set them to 1.
func takeOver(live client.Object, k kind) (entries []metav1.ManagedFieldsEntry, changed bool) {
	ours, ceded := fieldpath.NewSet(), fieldpath.NewSet()
	for _, e := range live.GetManagedFields() {
		fields := fieldsOf(e)
		switch taken := k.oursAlone(fields); {
		case e.Subresource != "":
			entries = append(entries, e)
		case e.Manager == fieldManager:
			ours, changed = ours.Union(fields), changed || e.Operation != metav1.ManagedFieldsOperationApply
		case e.Manager == cededManager:
			ours, ceded, changed = ours.Union(taken), ceded.Union(fields.Difference(taken)), changed || !taken.Empty()
		default:
			ours, changed = ours.Union(taken), changed || !taken.Empty()
			entries = appendEntry(entries, e, fields.Difference(taken))
		}
	}
	released := under(ours, k.ceded...)
	entry := metav1.ManagedFieldsEntry{Manager: cededManager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: k.gvk.GroupVersion().String(), FieldsType: "FieldsV1"}
	entries = appendEntry(entries, entry, ceded.Union(released))
	entry.Manager = fieldManager
	return appendEntry(entries, entry, ours.Difference(released)), changed || !released.Empty()
}

func appendEntry(entries []metav1.ManagedFieldsEntry, e metav1.ManagedFieldsEntry, fields *fieldpath.Set) []metav1.ManagedFieldsEntry {
	if fields.Empty() {
		return entries
	}
	text, _ := fields.ToJSON() // It is made of sets that were JSON.
	e.FieldsV1 = metav1.NewFieldsV1(string(text))
	return append(entries, e)
}

func fieldsOf(e metav1.ManagedFieldsEntry) *fieldpath.Set {
	fields := fieldpath.NewSet()
	if e.FieldsV1 != nil {
		_ = fields.FromJSON(e.FieldsV1.GetRawReader()) // The API server has checked it.
	}
	return fields
}

// under returns the fields at and below some paths.
func under(fields *fieldpath.Set, paths ...path) *fieldpath.Set {
	return fields.Difference(fields.RecursiveDifference(setOf(paths...)))
}

func setOf(paths ...path) *fieldpath.Set {
	set := fieldpath.NewSet()
	for _, names := range paths {
		var elements fieldpath.Path
		for _, name := range names {
			elements = append(elements, fieldpath.PathElement{FieldName: &name})
		}
		set.Insert(elements)
	}
	return set
}
