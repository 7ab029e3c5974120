package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// Entry is one object in a build's inventory. A pool has at most one object of a kind.
// Entries are stored as JSON on the build's revision: add fields, but never rename or reuse one.
type Entry struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	Pool string `json:"pool"`
}

// Object is a live or a desired object, with its pool.
type Object struct {
	client.Object
	Pool string
}

// Entry returns the object's entry in an inventory.
func (o Object) Entry() Entry { return Entry{kindOf(o.Object).gvk.Kind, o.GetName(), o.Pool} }

// Objects are those of one build.
type Objects []Object

// Find returns a pool's object of one kind, or nil.
func Find[T client.Object](objects Objects, pool string) (found T) {
	for _, o := range objects {
		if typed, ok := o.Object.(T); ok && o.Pool == pool {
			return typed
		}
	}
	return found
}

// Counterpart returns the object of the same kind and pool as another, or nil.
func (objects Objects) Counterpart(other Object) client.Object {
	for _, o := range objects {
		if o.Pool == other.Pool && reflect.TypeOf(o.Object) == reflect.TypeOf(other.Object) {
			return o.Object
		}
	}
	return nil
}

// Inventory lists the objects, and those of desired that do not exist yet.
func (objects Objects) Inventory(desired Objects) []Entry {
	var entries []Entry
	for _, o := range objects {
		entries = append(entries, o.Entry())
	}
	for _, o := range desired {
		if objects.Counterpart(o) == nil {
			entries = append(entries, o.Entry())
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Kind, b.Kind)) })
	return entries
}

// Finder finds a rollout's objects.
type Finder struct {
	// Lister may be a cache. Reader must not be.
	Lister, Reader client.Reader
	Rollout        *v1alpha1.WorkerRollout
}

// Find returns the objects by build ID, given the inventory of each build that has a revision.
//
// The result may have further builds. Those have lost their revision, because a person
// deleted it, or a deposed leader created the object just after its sunset.
func (f Finder) Find(ctx context.Context, inventories map[string][]Entry) (map[string]Objects, error) {
	found := map[string]Objects{}
	for _, k := range kinds {
		labelled, err := f.list(ctx, k)
		if meta.IsNoMatchError(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("list the rollout's %ss: %w", k.gvk.Kind, err)
		}
		if err := errors.Join(f.addListed(ctx, found, k, labelled, inventories), f.addUnlisted(ctx, found, k, labelled, inventories)); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// list returns by name the objects of a kind that have the rollout's label.
func (f Finder) list(ctx context.Context, k kind) (map[string]client.Object, error) {
	list, byName := k.newList(), map[string]client.Object{}
	if err := f.Lister.List(ctx, list, client.InNamespace(f.Rollout.Namespace), client.MatchingLabels(render.RolloutLabels(f.Rollout.Name))); err != nil {
		return nil, err
	}
	return byName, meta.EachListItem(list, func(item runtime.Object) error {
		o, _ := item.(client.Object)
		byName[o.GetName()] = o
		return nil
	})
}

// addListed adds the objects that inventories name, and takes them out of labelled.
// One that is not among those may be new to the cache, or have lost its labels.
func (f Finder) addListed(ctx context.Context, found map[string]Objects, k kind, labelled map[string]client.Object, inventories map[string][]Entry) error {
	for _, buildID := range slices.Sorted(maps.Keys(inventories)) {
		for _, entry := range inventories[buildID] {
			if entry.Kind != k.gvk.Kind {
				continue
			}
			o, ok := labelled[entry.Name]
			delete(labelled, entry.Name)
			if !ok {
				var err error
				if o, err = f.get(ctx, k, entry.Name); err != nil {
					return err
				}
			}
			if o != nil {
				found[buildID] = append(found[buildID], Object{o, entry.Pool})
			}
		}
	}
	return nil
}

// addUnlisted adds objects by what they say of themselves. One whose place is taken is somebody's copy, and is left alone.
func (f Finder) addUnlisted(ctx context.Context, found map[string]Objects, k kind, labelled map[string]client.Object, inventories map[string][]Entry) error {
	for _, name := range slices.Sorted(maps.Keys(labelled)) {
		o := labelled[name]
		buildID := cmp.Or(o.GetAnnotations()[v1alpha1.BuildIDAnnotation], o.GetLabels()[v1alpha1.BuildIDLabel])
		if _, known := inventories[buildID]; !known {
			// The cache may still show what a sunset has deleted.
			var err error
			if o, err = f.get(ctx, k, name); err != nil {
				return err
			} else if o == nil || buildID == "" || !metav1.IsControlledBy(o, f.Rollout) || o.GetDeletionTimestamp() != nil {
				continue
			}
		}
		if object := (Object{o, o.GetLabels()[v1alpha1.PoolLabel]}); object.Pool != "" && found[buildID].Counterpart(object) == nil {
			found[buildID] = append(found[buildID], object)
		}
	}
	return nil
}

// get returns nil if there is no such object, or it is somebody else's.
func (f Finder) get(ctx context.Context, k kind, name string) (client.Object, error) {
	o := k.newObject()
	if err := f.Reader.Get(ctx, client.ObjectKey{Namespace: f.Rollout.Namespace, Name: name}, o); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read %s %s: %w", k.gvk.Kind, name, err)
	} else if err != nil || (o.GetAnnotations()[v1alpha1.RolloutAnnotation] != f.Rollout.Name && !metav1.IsControlledBy(o, f.Rollout)) {
		return nil, nil //nolint:nilnil,nilerr // Absence is an answer.
	}
	return o, nil
}
