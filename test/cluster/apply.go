package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"github.com/neaptide-dev/neaptide/test/await"
)

const fieldManager = "local-cluster"

// Apply applies the YAML documents in order, server-side and by force. It waits
// for each CRD to be served, so later documents may use it. An object that needs
// a namespace and names none goes to "default".
func (c *Cluster) Apply(ctx context.Context, manifest []byte) error {
	objects, err := decodeManifest(manifest)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := c.applyObject(ctx, object); err != nil {
			return fmt.Errorf("apply %s %q: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func decodeManifest(manifest []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest))
	for {
		var object *unstructured.Unstructured // Stays nil for a document of only comments.
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, fmt.Errorf("decode object %d of manifest: %w", len(objects)+1, err)
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}

func (c *Cluster) applyObject(ctx context.Context, object *unstructured.Unstructured) error {
	resource, err := c.resourceFor(ctx, object.GroupVersionKind(), object.GetNamespace())
	if err != nil {
		return err
	}
	applied, err := resource.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	if err != nil || object.GetKind() != "CustomResourceDefinition" {
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(applied.Object, &crd); err != nil {
		return err
	}
	return poll(ctx, "the CRD to be served", c.servedCheck(crd.Spec))
}

// servedCheck passes when discovery lists a CRD. That comes just after it is
// established, and is what clients need.
func (c *Cluster) servedCheck(crd apiextensionsv1.CustomResourceDefinitionSpec) await.Check {
	return func(ctx context.Context) error {
		for _, version := range crd.Versions {
			kind := schema.GroupVersionKind{Group: crd.Group, Version: version.Name, Kind: crd.Names.Kind}
			if _, err := c.resourceFor(ctx, kind, ""); version.Served && err != nil {
				return err
			}
		}
		return nil
	}
}

// resourceFor asks the server each time, because kinds come and go.
func (c *Cluster) resourceFor(ctx context.Context, kind schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, error) {
	root := "/apis"
	if kind.Group == "" {
		root = "/api"
	}
	var served metav1.APIResourceList
	if err := c.client.Discovery().RESTClient().Get().AbsPath(root, kind.Group, kind.Version).Do(ctx).Into(&served); err != nil {
		return nil, fmt.Errorf("discover %s: %w", kind.GroupVersion(), err)
	}
	for _, candidate := range served.APIResources {
		if subresource := strings.Contains(candidate.Name, "/"); subresource || candidate.Kind != kind.Kind {
			continue
		}
		resource := c.dynamic.Resource(kind.GroupVersion().WithResource(candidate.Name))
		if candidate.Namespaced {
			return resource.Namespace(cmp.Or(namespace, metav1.NamespaceDefault)), nil
		}
		return resource, nil
	}
	return nil, fmt.Errorf("%s has no kind %q", kind.GroupVersion(), kind.Kind)
}
