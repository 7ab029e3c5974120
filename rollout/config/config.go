// Package config reads the ConfigMaps and Secrets that a rollout's templates name, and keeps each build's copies of them.
package config

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/render"
)

// object is a ConfigMap or a Secret.
type object struct{ client.Object }

func newObject(kind render.ConfigKind, meta metav1.ObjectMeta) object {
	if kind == render.Secret {
		return object{&corev1.Secret{ObjectMeta: meta}}
	}
	return object{&corev1.ConfigMap{ObjectMeta: meta}}
}

// get reports whether the object exists.
func get(ctx context.Context, reader client.Reader, namespace string, name render.ConfigName) (object, bool, error) {
	o := newObject(name.Kind, metav1.ObjectMeta{})
	err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name.Name}, o.Object)
	if client.IgnoreNotFound(err) != nil {
		return o, false, fmt.Errorf("read %s: %w", name, err)
	}
	return o, err == nil, nil
}

// version is as in render.Copy.
func (o object) version() string {
	m, ok := o.Object.(*corev1.ConfigMap)
	if !ok {
		return string(o.GetUID()) + "/" + o.GetResourceVersion()
	}
	contents, _ := json.Marshal(struct { // Maps of text and bytes always encode, with their keys in order.
		Text   map[string]string `json:"text,omitempty"`
		Binary map[string][]byte `json:"binary,omitempty"`
	}{m.Data, m.BinaryData})
	sum := sha256.Sum256(contents)
	return hex.EncodeToString(sum[:16])
}

// sameSecret takes two Secrets.
func sameSecret(a, b object) bool {
	x, _ := a.Object.(*corev1.Secret)
	y, _ := b.Object.(*corev1.Secret)
	return maps.EqualFunc(x.Data, y.Data, bytes.Equal)
}

// copyAs returns a copy that nobody can edit. That of a Secret has no type, for which a controller might fill or delete it.
func (o object) copyAs(meta metav1.ObjectMeta) client.Object {
	if m, ok := o.Object.(*corev1.ConfigMap); ok {
		return &corev1.ConfigMap{ObjectMeta: meta, Immutable: new(true), Data: m.Data, BinaryData: m.BinaryData}
	}
	s, _ := o.Object.(*corev1.Secret)
	return &corev1.Secret{ObjectMeta: meta, Immutable: new(true), Data: s.Data}
}

// Missing returns the objects that a pod cannot start without, and that do not exist.
func Missing(ctx context.Context, reader client.Reader, namespace string, pod *corev1.PodSpec) (missing []render.ConfigName, err error) {
	refs := render.ConfigRefs(pod)
	for _, ref := range refs[:min(len(refs), maxCopies)] {
		if ref.Optional {
			continue
		}
		if _, exists, err := get(ctx, reader, namespace, ref.ConfigName); err != nil {
			return nil, err
		} else if !exists {
			missing = append(missing, ref.ConfigName)
		}
	}
	return missing, nil
}
