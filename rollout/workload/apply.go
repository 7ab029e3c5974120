package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Writer changes a rollout's objects.
type Writer struct {
	Client client.Client
	// Reader must not be a cache.
	Reader  client.Reader
	Answers Answers
}

// Outcome says what an apply came to, as far as people should hear of it.
type Outcome int

// The outcomes.
const (
	Routine Outcome = iota
	Created
	// EditUndone means that someone else's change to the spec was taken back.
	EditUndone
)

// Apply makes an object as desired. live is nil if there is none. It writes nothing if all is in order.
func (w Writer) Apply(ctx context.Context, live, desired client.Object) (Outcome, error) {
	if live == nil {
		return w.create(ctx, desired)
	}
	if live.GetDeletionTimestamp() != nil {
		return Routine, nil // It is created again once it has gone.
	}
	desired.SetName(live.GetName())
	known, pair := w.Answers[live.GetUID()], live.GetResourceVersion()+" "+hash(desired)
	if known.inOrder == pair {
		return Routine, nil
	}
	k := rulesFor(live, desired)
	wanted, err := stamp(desired, k)
	if err != nil {
		return Routine, err
	}
	if w.Answers.inOrder(live, wanted, k) {
		known.inOrder = pair
		w.Answers[live.GetUID()] = known
		return Routine, nil
	}
	// The cache has only some of the managed fields.
	fresh := k.newObject()
	if err := w.Reader.Get(ctx, client.ObjectKeyFromObject(live), fresh); err != nil {
		return Routine, outdatedIfGone(err)
	}
	if w.Answers.inOrder(fresh, wanted, k) {
		return Routine, nil
	}
	return w.update(ctx, fresh, wanted, k)
}

// create is no apply, which would take over somebody else's object of the same name.
func (w Writer) create(ctx context.Context, desired client.Object) (Outcome, error) {
	k := kindOf(desired)
	wanted, err := stamp(desired, k)
	if err != nil {
		return Routine, err
	}
	switch err := w.Client.Create(ctx, desired, client.FieldOwner(fieldManager)); {
	case apierrors.IsAlreadyExists(err):
		return Routine, fmt.Errorf("%w, and is not marked as this rollout's: if this lasts, rename or delete it", err)
	case err != nil:
		return Routine, err
	}
	is, err := body(desired, k)
	if err == nil {
		w.Answers.remember(desired, is, wanted)
	}
	return Created, err
}

func (w Writer) update(ctx context.Context, live client.Object, wanted *unstructured.Unstructured, k kind) (Outcome, error) {
	was, err := body(live, k)
	if err != nil {
		return Routine, err
	}
	if entries, changed := takeOver(live, k); changed {
		if err := w.setManagedFields(ctx, live, entries, k); err != nil {
			return Routine, err
		}
	}
	sent, applied := wanted.DeepCopy(), k.newObject()
	sent.SetUID(live.GetUID()) // Without it, an apply would create an object that has just been deleted.
	if err := w.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(sent), client.FieldOwner(fieldManager), client.ForceOwnership); err != nil {
		return Routine, err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(sent.Object, applied); err != nil {
		return Routine, err
	}
	is, err := body(applied, k)
	if err != nil {
		return Routine, err
	}
	w.Answers.remember(applied, is, wanted)
	if was.GetAnnotations()[appliedAnnotation] == wanted.GetAnnotations()[appliedAnnotation] && !reflect.DeepEqual(was.Object["spec"], is.Object["spec"]) {
		return EditUndone, nil
	}
	return Routine, nil
}

// setManagedFields returns ErrOutdated if the spec has changed since live was read, as that edit would be left with no manager.
// It does not lock the whole object: KEDA writes the status at every poll, and on a slow API server would win every time.
func (w Writer) setManagedFields(ctx context.Context, live client.Object, entries []metav1.ManagedFieldsEntry, k kind) error {
	text, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `[
		{"op": "test", "path": "/metadata/uid", "value": %q},
		{"op": "test", "path": "/metadata/generation", "value": %d},
		{"op": "replace", "path": "/metadata/managedFields", "value": %s}]`, live.GetUID(), live.GetGeneration(), text)
	answer, _ := live.DeepCopyObject().(client.Object)
	refusal := w.Client.Patch(ctx, answer, client.RawPatch(types.JSONPatchType, patch))
	if refusal == nil {
		return nil
	}
	// The error of a failed test reads like that of an invalid object.
	fresh := k.newObject()
	if err := w.Reader.Get(ctx, client.ObjectKeyFromObject(live), fresh); err != nil {
		return outdatedIfGone(err)
	}
	if fresh.GetUID() != live.GetUID() || fresh.GetGeneration() != live.GetGeneration() {
		return ErrOutdated
	}
	return refusal
}

// ErrOutdated means that what a pass has seen has been overtaken. The next one starts afresh.
var ErrOutdated = errors.New("the snapshot is out of date")

// IsOutdated also knows the API server's way to say so.
func IsOutdated(err error) bool { return errors.Is(err, ErrOutdated) || apierrors.IsConflict(err) }

func outdatedIfGone(err error) error {
	if apierrors.IsNotFound(err) {
		return ErrOutdated
	}
	return err
}
