//go:build e2e

package packaging

import (
	"regexp"
	"strings"
	"testing"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// manifest is the objects of a release, by "Kind/namespace/name".
type manifest map[string]*unstructured.Unstructured

func template(t *testing.T, release, values string) (string, error) {
	t.Helper()
	return try(t, "helm", "template", release, chart, "--namespace=system", "--values="+writeTemp(t, "values.yaml", values))
}

// render renders the release "neaptide" in the namespace "system".
func render(t *testing.T, values string) manifest {
	t.Helper()
	return renderRelease(t, "neaptide", values)
}

func renderRelease(t *testing.T, release, values string) manifest {
	t.Helper()
	output, err := template(t, release, values)
	require.NoError(t, err, output)
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, kedav1alpha1.AddToScheme)
	require.NoError(t, kinds.AddToScheme(scheme))

	m := manifest{}
	for _, document := range regexp.MustCompile(`(?m)^---$`).Split(output, -1)[1:] {
		o := &unstructured.Unstructured{}
		require.NoError(t, yaml.UnmarshalStrict([]byte(document), o), document)
		if typed, err := scheme.New(o.GroupVersionKind()); err == nil {
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(o.Object, typed, true), document)
		}
		key := strings.Join([]string{o.GetKind(), o.GetNamespace(), o.GetName()}, "/")
		require.NotContains(t, m, key)
		m[key] = o
	}
	return m
}

func get[T any](t *testing.T, m manifest, key string) T {
	t.Helper()
	var typed T
	require.NotNil(t, m[key], "the release has no %s", key)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(m[key].Object, &typed))
	return typed
}

func (m manifest) keys(prefix string) []string {
	var keys []string
	for key := range m {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (m manifest) pod(t *testing.T) corev1.PodTemplateSpec {
	t.Helper()
	deployments := m.keys("Deployment/")
	require.Len(t, deployments, 1)
	return get[appsv1.Deployment](t, m, deployments[0]).Spec.Template
}

func (m manifest) container(t *testing.T) corev1.Container {
	t.Helper()
	return m.pod(t).Spec.Containers[0]
}
