package adopt

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/cli/convert"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/twc"
)

// adoption holds what was read, and the plan so far.
type adoption struct {
	Options
	cluster client.Client
	plan    Plan

	// The controller's objects. The connection may have gone.
	worker, oldConnection *unstructured.Unstructured
	templates             []*unstructured.Unstructured
	// connectionShared is set if another of the controller's workers uses the connection.
	connectionShared bool
	autoscalers      []client.Object

	// Ours, as the API server stores them or would.
	rollout    *stored.WorkerRollout
	connection *stored.WorkerConnection
	// These are nil once the objects exist.
	newRollout    *stored.WorkerRollout
	newConnection *stored.WorkerConnection
	backedUp      bool

	status twc.WorkerStatus
	builds []*build // oldest first, and the target last
}

func absent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// unreadable refuses to build on an object of which a field is missing.
func unreadable(kind string, o client.Object, why error) error {
	return fmt.Errorf("%s %s cannot be read: %w. Correct that field, and run this again", kind, client.ObjectKeyFromObject(o), why)
}

// get returns the object of the first of the controller's kinds that has it, or nil.
func (a *adoption) get(ctx context.Context, key client.ObjectKey, kinds ...string) (*unstructured.Unstructured, error) {
	for _, kind := range kinds {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(twc.GroupVersion.WithKind(kind))
		if err := a.cluster.Get(ctx, key, object); err == nil {
			return object, nil
		} else if !absent(err) {
			return nil, fmt.Errorf("read %s %s: %w", kind, key, err)
		}
	}
	return nil, nil
}

func (a *adoption) list(ctx context.Context, kind string) ([]unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(twc.GroupVersion.WithKind(kind + "List"))
	if err := a.cluster.List(ctx, list, client.InNamespace(a.Worker.Namespace)); err != nil && !absent(err) {
		return nil, fmt.Errorf("list %ss: %w", kind, err)
	}
	return list.Items, nil
}

func document(o *unstructured.Unstructured) convert.Document {
	d := convert.Document{Source: "in the cluster", Namespace: o.GetNamespace(), Name: o.GetName()}
	d.APIVersion, d.Kind = o.GetAPIVersion(), o.GetKind()
	d.JSON, _ = o.MarshalJSON() // It has just been decoded.
	return d
}

// readWorker leaves a.worker nil if the adoption is complete.
func (a *adoption) readWorker(ctx context.Context) (err error) {
	rollout := &stored.WorkerRollout{}
	switch err := a.cluster.Get(ctx, a.Worker, rollout); {
	case meta.IsNoMatchError(err):
		return fmt.Errorf("the cluster lacks Neaptide's CRDs: install the chart first (%w)", err)
	case err == nil:
		a.rollout = rollout
	case !absent(err):
		return fmt.Errorf("read WorkerRollout %s: %w", a.Worker, err)
	}
	err = a.cluster.Get(ctx, a.backupKey(), &corev1.ConfigMap{})
	if a.backedUp = err == nil; client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read ConfigMap %s: %w", a.backupKey(), err)
	}
	if a.worker, err = a.get(ctx, a.Worker, twc.KindWorker, twc.KindOldWorker); err != nil {
		return err
	}

	begun := a.rollout != nil && a.backedUp
	switch {
	case a.worker == nil && a.rollout == nil:
		return fmt.Errorf("there is no WorkerDeployment %s. Check the name, and give its namespace with -n", a.Worker)
	case a.worker == nil || (begun && a.worker.GetDeletionTimestamp() != nil && !hasTWCFinalizers(a.worker)):
		a.worker = nil
		return nil
	case a.rollout != nil && !begun:
		return fmt.Errorf("WorkerRollout %s exists, and no adoption made it. Set its spec.deletionPolicy to Force, delete it, and run this again", a.Worker)
	case begun && a.rollout.Unreadable != nil:
		return unreadable("WorkerRollout", a.rollout, a.rollout.Unreadable)
	case a.worker.GetDeletionTimestamp() != nil && !begun:
		return fmt.Errorf("%s is being deleted, so its versions may be gone. Let that finish, and apply the output of neaptide convert", document(a.worker))
	}
	var whole struct{ Status twc.WorkerStatus }
	if err := json.Unmarshal(document(a.worker).JSON, &whole); err != nil {
		return fmt.Errorf("read the status of %s: %w", document(a.worker), err)
	}
	a.status = whole.Status
	return nil
}

func (a *adoption) readTemplates(ctx context.Context) error {
	templates, err := a.list(ctx, twc.KindTemplate)
	for i := range templates {
		if convert.WorkerOf(document(&templates[i])) == a.Worker.Name {
			a.templates = append(a.templates, &templates[i])
		}
	}
	return err
}

func (a *adoption) readConnection(ctx context.Context) (err error) {
	kinds, name := convert.ConnectionOf(document(a.worker))
	key := client.ObjectKey{Namespace: a.Worker.Namespace, Name: name}
	if kinds[0] == twc.KindClusterConnection {
		key.Namespace, a.connectionShared = "", true
	}
	if a.oldConnection, err = a.get(ctx, key, kinds...); err != nil {
		return err
	}
	workers, err := a.list(ctx, a.worker.GetKind())
	for i := range workers {
		if _, other := convert.ConnectionOf(document(&workers[i])); other == name && workers[i].GetName() != a.Worker.Name {
			a.connectionShared = true
		}
	}
	return err
}
