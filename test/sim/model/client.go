package model

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Client is one actor's access to the API. It has the calls that Neaptide makes, and panics on others.
type Client struct {
	client.Client
	// Call, if set, runs each call. It may refuse one, or fail one that it has run.
	Call func(name string, write bool, run func() error) error
	// Indexes serve field selectors.
	Indexes map[string]client.IndexerFunc

	api   *API
	actor Actor
	// frozen is what reads see, if it is set.
	frozen objects
}

// Client returns a client whose changes are the actor's.
func (api *API) Client(actor Actor) *Client { return &Client{api: api, actor: actor} }

// Freeze makes reads see the present state until Thaw, as a cache does whose watch has stalled.
func (c *Client) Freeze() { c.frozen = c.api.objects.clone() }

// Thaw lets reads catch up.
func (c *Client) Thaw() { c.frozen = nil }

func (c *Client) visible() objects {
	if c.frozen != nil {
		return c.frozen
	}
	return c.api.objects
}

func (c *Client) call(verb string, subject runtime.Object, write bool, run func() error) error {
	if c.Call == nil {
		return run()
	}
	return c.Call(verb+" "+reflect.TypeOf(subject).Elem().Name(), write, run)
}

func resourceOf(o client.Object) schema.GroupResource {
	return schema.GroupResource{Resource: reflect.TypeOf(o).Elem().Name()}
}

func copyInto(to, from client.Object) {
	reflect.ValueOf(to).Elem().Set(reflect.ValueOf(from.DeepCopyObject()).Elem())
}

// Get implements client.Client.
func (c *Client) Get(_ context.Context, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
	return c.call("get", o, false, func() error {
		stored, ok := c.visible()[key.Namespace][objectID{reflect.TypeOf(o), key.Name}]
		if !ok {
			return apierrors.NewNotFound(resourceOf(o), key.Name)
		}
		copyInto(o, stored)
		return nil
	})
}

// List implements client.Client.
func (c *Client) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	return c.call("list", list, false, func() error {
		wanted := (&client.ListOptions{}).ApplyOptions(options)
		itemsField, _ := reflect.TypeOf(list).Elem().FieldByName("Items")
		kind, namespaces := reflect.PointerTo(itemsField.Type.Elem()), []string{wanted.Namespace}
		if wanted.Namespace == "" {
			namespaces = slices.Sorted(maps.Keys(c.visible()))
		}
		var items []runtime.Object
		for _, namespace := range namespaces {
			for _, o := range c.visible().list(namespace, func(o client.Object) bool { return reflect.TypeOf(o) == kind && c.selects(wanted, o) }) {
				items = append(items, o.DeepCopyObject())
			}
		}
		return meta.SetList(list, items)
	})
}

func (c *Client) selects(options *client.ListOptions, o client.Object) bool {
	if options.FieldSelector != nil {
		for _, required := range options.FieldSelector.Requirements() {
			if !slices.Contains(c.Indexes[required.Field](o), required.Value) {
				return false
			}
		}
	}
	return options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(o.GetLabels()))
}

// Create implements client.Client.
func (c *Client) Create(_ context.Context, o client.Object, _ ...client.CreateOption) error {
	return c.call("create", o, true, func() error {
		if _, taken := c.api.objects[o.GetNamespace()][idOf(o)]; taken {
			return apierrors.NewAlreadyExists(resourceOf(o), o.GetName())
		}
		stored, _ := o.DeepCopyObject().(client.Object)
		c.api.create(c.actor, stored)
		copyInto(o, stored)
		return nil
	})
}

var errChanged = errors.New("the object has been changed")

// Delete implements client.Client.
func (c *Client) Delete(_ context.Context, o client.Object, options ...client.DeleteOption) error {
	return c.call("delete", o, true, func() error {
		stored, ok := c.api.objects[o.GetNamespace()][idOf(o)]
		if !ok {
			return apierrors.NewNotFound(resourceOf(o), o.GetName())
		}
		if must := (&client.DeleteOptions{}).ApplyOptions(options).Preconditions; must != nil &&
			((must.UID != nil && *must.UID != stored.GetUID()) || (must.ResourceVersion != nil && *must.ResourceVersion != stored.GetResourceVersion())) {
			return apierrors.NewConflict(resourceOf(o), o.GetName(), errChanged)
		}
		c.api.Delete(c.actor, stored)
		return nil
	})
}

// Patch implements client.Client, for merge patches.
func (c *Client) Patch(_ context.Context, o client.Object, patch client.Patch, _ ...client.PatchOption) error {
	return c.call("patch", o, true, func() error { return c.patch(o, patch) })
}

func (c *Client) patch(o client.Object, patch client.Patch) error {
	stored, ok := c.api.objects[o.GetNamespace()][idOf(o)]
	if !ok {
		return apierrors.NewNotFound(resourceOf(o), o.GetName())
	}
	if o.GetResourceVersion() == stored.GetResourceVersion() {
		// With no other change to merge, the result is the caller's object. That saves much time.
		patched, _ := o.DeepCopyObject().(client.Object)
		c.api.update(c.actor, stored, patched)
		copyInto(o, patched)
		return nil
	}
	change, err1 := patch.Data(o)
	text, err2 := json.Marshal(stored)
	text, err3 := jsonpatch.MergePatch(text, change)
	patched, _ := reflect.New(reflect.TypeOf(o).Elem()).Interface().(client.Object)
	if err := errors.Join(err1, err2, err3, json.Unmarshal(text, patched)); err != nil {
		return err
	}
	if patched.GetResourceVersion() != stored.GetResourceVersion() {
		return apierrors.NewConflict(resourceOf(o), o.GetName(), errChanged)
	}
	c.api.update(c.actor, stored, patched)
	copyInto(o, patched)
	return nil
}

// Status implements client.Client.
func (c *Client) Status() client.SubResourceWriter { return statusWriter{client: c} }

type statusWriter struct {
	client.SubResourceWriter
	client *Client
}

func (s statusWriter) Patch(_ context.Context, o client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.client.call("patch the status of", o, true, func() error { return s.client.patch(o, patch) })
}

var mapper = func() meta.RESTMapper {
	m := meta.NewDefaultRESTMapper(nil)
	m.Add(kedav1alpha1.GroupVersion.WithKind("ScaledObject"), meta.RESTScopeNamespace)
	return m
}()

// RESTMapper implements client.Client. It knows only that KEDA is installed.
func (*Client) RESTMapper() meta.RESTMapper { return mapper }
