package config

import (
	"context"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/rollout/revision"
)

// Copier keeps the copies of one build.
type Copier struct {
	Client client.Writer
	// Reader must not be a cache.
	Reader   client.Reader
	Rollout  *v1alpha1.WorkerRollout
	Revision *revision.Revision
	// History has the other builds, from which a copy can be made when its original has changed.
	History revision.History
}

// Keep makes the copies that are missing, and gives the others their present owners.
// It leaves out one whose contents are nowhere to be found: the status tells of that once a pod needs it.
func (k Copier) Keep(ctx context.Context) error {
	for _, c := range k.Revision.Config.List() {
		if c.Version == "" {
			continue
		}
		if err := k.keep(ctx, c); err != nil {
			return fmt.Errorf("copy %s: %w", c.ConfigName, err)
		}
	}
	return nil
}

func (k Copier) keep(ctx context.Context, c render.Copy) error {
	meta := render.CopyMeta(k.Rollout, k.Revision.Object, k.Revision.BuildID, c)
	live, exists, err := get(ctx, k.Reader, meta.Namespace, render.ConfigName{Kind: c.Kind, Name: meta.Name})
	switch {
	case err != nil:
		return err
	case !exists:
		source, found, err := k.findContents(ctx, c)
		if !found {
			return err
		}
		return k.Client.Create(ctx, source.copyAs(meta))
	case reflect.DeepEqual(live.GetOwnerReferences(), meta.OwnerReferences):
		return nil
	}
	before, _ := live.DeepCopyObject().(client.Object)
	live.SetOwnerReferences(meta.OwnerReferences)
	return k.Client.Patch(ctx, live.Object, client.MergeFrom(before))
}

// findContents looks at the original, and then at other builds' copies of the same version.
func (k Copier) findContents(ctx context.Context, c render.Copy) (object, bool, error) {
	source, exists, err := get(ctx, k.Reader, k.Rollout.Namespace, c.ConfigName)
	if err != nil || (exists && source.version() == c.Version) {
		return source, exists, err
	}
	for _, other := range k.History {
		if !other.Has(c) {
			continue
		}
		name := render.ConfigName{Kind: c.Kind, Name: c.CopyName(k.Rollout.Name, other.BuildID)}
		if source, exists, err = get(ctx, k.Reader, k.Rollout.Namespace, name); err != nil || exists {
			return source, exists, err
		}
	}
	return source, false, nil
}

// Delete deletes some copies of the build.
func (k Copier) Delete(ctx context.Context, copies []render.Copy) error {
	for _, c := range copies {
		o := newObject(c.Kind, metav1.ObjectMeta{Namespace: k.Rollout.Namespace, Name: c.CopyName(k.Rollout.Name, k.Revision.BuildID)})
		if err := k.Client.Delete(ctx, o.Object); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete the copy of %s: %w", c.ConfigName, err)
		}
	}
	return nil
}
