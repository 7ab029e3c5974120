package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

func (c *Client) manager(named string) string { return cmp.Or(named, strings.ToLower(string(c.actor))) }

func emptyLike(o client.Object) client.Object {
	empty, _ := reflect.New(reflect.TypeOf(o).Elem()).Interface().(client.Object)
	return empty
}

// Create implements client.Client.
func (c *Client) Create(_ context.Context, o client.Object, options ...client.CreateOption) error {
	return c.call("create", o, func() error {
		if _, taken := c.api.objects[o.GetNamespace()][idOf(o)]; taken {
			return apierrors.NewAlreadyExists(resourceOf(o), o.GetName())
		}
		created, _ := o.DeepCopyObject().(client.Object)
		recordUpdate(emptyLike(o), created, c.manager((&client.CreateOptions{}).ApplyOptions(options).FieldManager), "")
		c.api.create(c.actor, created)
		copyInto(o, created)
		return nil
	})
}

var errChanged = errors.New("the object has been changed")

// Delete implements client.Client.
func (c *Client) Delete(_ context.Context, o client.Object, options ...client.DeleteOption) error {
	return c.call("delete", o, func() error {
		live, ok := c.api.objects[o.GetNamespace()][idOf(o)]
		if !ok {
			return apierrors.NewNotFound(resourceOf(o), o.GetName())
		}
		wanted := (&client.DeleteOptions{}).ApplyOptions(options)
		if must := wanted.Preconditions; must != nil &&
			((must.UID != nil && *must.UID != live.GetUID()) || (must.ResourceVersion != nil && *must.ResourceVersion != live.GetResourceVersion())) {
			return apierrors.NewConflict(resourceOf(o), o.GetName(), errChanged)
		}
		if ptr.Deref(wanted.PropagationPolicy, "") == metav1.DeletePropagationOrphan {
			c.api.DeleteOrphaning(c.actor, live)
		} else {
			c.api.Delete(c.actor, live)
		}
		return nil
	})
}

// Patch implements client.Client, for merge patches.
func (c *Client) Patch(_ context.Context, o client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.call("patch", o, func() error { return c.patch(o, patch, (&client.PatchOptions{}).ApplyOptions(options).FieldManager) })
}

func (c *Client) patch(o client.Object, patch client.Patch, manager string) error {
	live, ok := c.api.objects[o.GetNamespace()][idOf(o)]
	if !ok {
		return apierrors.NewNotFound(resourceOf(o), o.GetName())
	}
	patched, err := merged(live, o, patch)
	if err != nil {
		return err
	}
	if patched.GetResourceVersion() != live.GetResourceVersion() {
		return apierrors.NewConflict(resourceOf(o), o.GetName(), errChanged)
	}
	recordUpdate(live, patched, c.manager(manager), "")
	c.api.update(c.actor, live, patched)
	copyInto(o, patched)
	return nil
}

// rawPatch is the type of a patch that is not made from its object.
var rawPatch = reflect.TypeOf(client.RawPatch("", nil))

// merged applies a patch to the live object.
func merged(live, o client.Object, patch client.Patch) (client.Object, error) {
	if reflect.TypeOf(patch) != rawPatch && o.GetResourceVersion() == live.GetResourceVersion() {
		// With no other change to merge, the result is the caller's object. That saves much time.
		patched, _ := o.DeepCopyObject().(client.Object)
		if setsNoManagers(o, live) {
			patched.SetManagedFields(live.GetManagedFields())
		}
		return patched, nil
	}
	change, err1 := patch.Data(o)
	text, err2 := json.Marshal(live)
	text, err := patchedText(text, patch.Type(), change)
	if err != nil {
		return nil, apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", err.Error(), 0, false)
	}
	patched := emptyLike(o)
	err3 := json.Unmarshal(text, patched)
	// The model has no JSON for a field that cannot be decoded, so it carries the error over.
	if unreadable := field(live, "Unreadable"); unreadable.IsValid() {
		field(patched, "Unreadable").Set(unreadable)
	}
	return patched, errors.Join(err1, err2, err3)
}

func patchedText(text []byte, kind types.PatchType, change []byte) ([]byte, error) {
	if kind != types.JSONPatchType {
		return jsonpatch.MergePatch(text, change)
	}
	steps, err := jsonpatch.DecodePatch(change)
	if err != nil {
		return nil, err
	}
	return steps.Apply(text)
}

// setsNoManagers reports whether each entry of an object's managed fields is also the live one's. A cache leaves some out.
func setsNoManagers(o, live client.Object) bool {
	return !slices.ContainsFunc(o.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return !slices.ContainsFunc(live.GetManagedFields(), func(other metav1.ManagedFieldsEntry) bool { return reflect.DeepEqual(e, other) })
	})
}

// Apply implements client.Client, for an unstructured Deployment or ScaledObject that names its UID.
func (c *Client) Apply(_ context.Context, configuration runtime.ApplyConfiguration, options ...client.ApplyOption) error {
	content, _ := configuration.(runtime.Unstructured)
	body := &unstructured.Unstructured{Object: content.UnstructuredContent()}
	var o client.Object = &appsv1.Deployment{}
	if body.GroupVersionKind() == scaledObjectKind {
		o = &stored.ScaledObject{}
	}
	o.SetName(body.GetName())
	return c.call("apply", o, func() error {
		live, ok := c.api.objects[body.GetNamespace()][idOf(o)]
		if !ok {
			return apierrors.NewConflict(resourceOf(o), o.GetName(), errors.New("no object has that UID"))
		} else if live.GetUID() != body.GetUID() {
			return apierrors.NewInvalid(body.GroupVersionKind().GroupKind(), o.GetName(), nil)
		}
		wanted := (&client.ApplyOptions{}).ApplyOptions(options)
		result, err := applied(live, body, wanted.FieldManager, ptr.Deref(wanted.Force, false))
		if err != nil {
			return err
		}
		c.api.update(c.actor, live, result)
		reply, err := runtime.DefaultUnstructuredConverter.ToUnstructured(managedPart(result))
		content.SetUnstructuredContent(reply)
		return err
	})
}

// Status implements client.Client.
func (c *Client) Status() client.SubResourceWriter { return statusWriter{client: c} }

type statusWriter struct {
	client.SubResourceWriter
	client *Client
}

func (s statusWriter) Patch(_ context.Context, o client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.client.call("patch the status of", o, func() error { return s.client.patch(o, patch, "") })
}
