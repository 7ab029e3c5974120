package model

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// API is the API server's store. A stored object is never changed, only replaced.
type API struct {
	objects objects
	exists  map[types.UID]bool
	version int
	// orphaning are the objects whose dependents the garbage collector has yet to release.
	orphaning []client.Object
	onChange  func(actor Actor, before, after client.Object)
}

// objects are by namespace, and then by type and name.
type objects map[string]map[objectID]client.Object

type objectID struct {
	kind reflect.Type
	name string
}

func idOf(o client.Object) objectID { return objectID{reflect.TypeOf(o), o.GetName()} }

func newAPI(onChange func(actor Actor, before, after client.Object)) *API {
	return &API{objects: objects{}, exists: map[types.UID]bool{}, onChange: onChange}
}

// list returns the objects of a namespace that match, in order of name.
func (os objects) list(namespace string, match func(client.Object) bool) []client.Object {
	var found []client.Object
	for _, o := range os[namespace] {
		if match(o) {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b client.Object) int {
		if a.GetName() < b.GetName() || (a.GetName() == b.GetName() && a.GetUID() < b.GetUID()) {
			return -1
		}
		return 1
	})
	return found
}

func (os objects) clone() objects {
	clone := objects{}
	for namespace, byID := range os {
		clone[namespace] = maps.Clone(byID)
	}
	return clone
}

// Get returns a stored object, which must not be changed, or nil.
func Get[O client.Object](api *API, namespace, name string) O {
	o, _ := api.objects[namespace][objectID{reflect.TypeFor[O](), name}].(O)
	return o
}

// List returns the stored objects of one type, which must not be changed.
func List[O client.Object](api *API, namespace string) (list []O) {
	for _, o := range api.objects.list(namespace, func(o client.Object) bool { _, ok := o.(O); return ok }) {
		typed, _ := o.(O)
		list = append(list, typed)
	}
	return list
}

// Edit stores a changed copy of the latest form of an object, if that still exists.
// The actor becomes the manager of the fields that it changes.
func Edit[O client.Object](api *API, actor Actor, o O, change func(O)) {
	before := api.objects[o.GetNamespace()][idOf(o)]
	set(api, actor, o, func(edited O) {
		change(edited)
		recordUpdate(before, edited, string(actor), "")
	})
}

// set is Edit for a change that Neaptide's reading of managed fields ignores, such as to a status. It is much cheaper.
func set[O client.Object](api *API, actor Actor, o O, change func(O)) {
	if before, ok := api.objects[o.GetNamespace()][idOf(o)]; ok {
		edited, _ := before.DeepCopyObject().(O)
		change(edited)
		api.update(actor, before, edited)
	}
}

func field(o client.Object, name string) reflect.Value {
	return reflect.ValueOf(o).Elem().FieldByName(name)
}

func (api *API) create(actor Actor, o client.Object) {
	o.SetUID(types.UID(fmt.Sprintf("uid-%08d", api.version)))
	o.SetCreationTimestamp(now())
	o.SetGeneration(1)
	api.exists[o.GetUID()] = true
	api.store(actor, nil, o)
}

func (api *API) update(actor Actor, before, after client.Object) {
	if spec := field(after, "Spec"); spec.IsValid() && !reflect.DeepEqual(spec.Interface(), field(before, "Spec").Interface()) {
		after.SetGeneration(before.GetGeneration() + 1)
	}
	if after.GetDeletionTimestamp() != nil && len(after.GetFinalizers()) == 0 {
		api.remove(actor, before)
	} else {
		api.store(actor, before, after)
	}
}

func (api *API) store(actor Actor, before, after client.Object) {
	api.version++
	after.SetResourceVersion(fmt.Sprint(api.version))
	if api.objects[after.GetNamespace()] == nil {
		api.objects[after.GetNamespace()] = map[objectID]client.Object{}
	}
	api.objects[after.GetNamespace()][idOf(after)] = after
	api.onChange(actor, before, after)
	if api.isGarbage(after) {
		api.Delete(actor, after)
	}
}

// now is cut to seconds, as all times in the API are.
func now() metav1.Time { return metav1.NewTime(time.Now().Truncate(time.Second)) }
