package workload

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Delete deletes the very object that was read, and not a later one of its name.
func (w Writer) Delete(ctx context.Context, o client.Object) error {
	return w.delete(ctx, o, client.Preconditions{UID: new(o.GetUID())})
}

// DeleteUnchanged deletes an object unless it has changed since it was read.
func (w Writer) DeleteUnchanged(ctx context.Context, o client.Object) error {
	return w.delete(ctx, o, client.Preconditions{UID: new(o.GetUID()), ResourceVersion: new(o.GetResourceVersion())})
}

func (w Writer) delete(ctx context.Context, o client.Object, only client.Preconditions) error {
	if o.GetDeletionTimestamp() != nil {
		return nil
	}
	if err := w.Client.Delete(ctx, o, only, client.PropagationPolicy(metav1.DeletePropagationBackground)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s: %w", o.GetName(), err)
	}
	delete(w.Answers, o.GetUID())
	return nil
}

// DeleteIdle deletes a build's objects, unless a fresh read shows that it has pods.
func (w Writer) DeleteIdle(ctx context.Context, objects Objects) error {
	var deployments, others []client.Object
	for _, o := range objects {
		if _, ok := o.Object.(*appsv1.Deployment); !ok {
			others = append(others, o.Object)
			continue
		}
		fresh := &appsv1.Deployment{}
		switch err := w.Reader.Get(ctx, client.ObjectKeyFromObject(o), fresh); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return fmt.Errorf("read Deployment %s: %w", o.GetName(), err)
		case ptr.Deref(fresh.Spec.Replicas, 1) > 0 || fresh.Status.Replicas > 0:
			return ErrOutdated
		default:
			deployments = append(deployments, fresh)
		}
	}
	var errs []error
	for _, o := range others {
		errs = append(errs, w.Delete(ctx, o))
	}
	for _, d := range deployments {
		errs = append(errs, w.DeleteUnchanged(ctx, d))
	}
	return errors.Join(errs...)
}
