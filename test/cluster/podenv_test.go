package cluster

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"
)

// podWith returns a pod with a spec given in YAML.
func podWith(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	pod.Namespace, pod.Name = "shop", "orders-1"
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &pod.Spec))
	return pod
}

// only is a source with one object.
func only(name string, data map[string]string) source {
	return func(wanted string) (map[string]string, error) {
		if wanted != name {
			return nil, apierrors.NewNotFound(corev1.Resource("objects"), wanted)
		}
		return data, nil
	}
}

var testSources = sources{
	secret:    only("login", map[string]string{"key": "$(A)"}),
	configMap: only("settings", map[string]string{"colour": "blue"}),
}

func unchanged(value string) string { return value }

func TestExpansionFollowsKubernetes(t *testing.T) {
	env := map[string]string{"A": "1", "EMPTY": "", "REF": "$(A)"}
	for text, want := range map[string]string{
		"$(A)-$(A)":  "1-1",
		"$(EMPTY)":   "",
		"$(MISSING)": "$(MISSING)",
		"$(REF)":     "$(A)",
		"$$(A)":      "$(A)",
		"$$$(A)":     "$1",
		"a$$b":       "a$b",
		"$A ${A} $":  "$A ${A} $",
		"$(A":        "$(A",
		"$()":        "$()",
		"$(X$(A))":   "$(X$(A))",
	} {
		require.Equal(t, want, expand(text, env), text)
	}
}

func TestVariablesResolveInOrder(t *testing.T) {
	pod := podWith(t, `
containers:
  - args: ["--a=$(A)", "$$(A)"]
    envFrom: [{prefix: X_, configMapRef: {name: settings}}]
    env:
      - {name: A, value: "first"}
      - {name: B, value: "$(A) $(C) $(X_colour)"}
      - {name: A, value: "last"}
      - {name: C, valueFrom: {secretKeyRef: {name: login, key: key}}}
      - {name: D, valueFrom: {configMapKeyRef: {name: settings, key: colour}}}
      - {name: E, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: F, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
      - {name: G, valueFrom: {secretKeyRef: {name: absent, key: key, optional: true}}}
`)
	command, err := podCommand(pod, pod.Spec.Containers[0], testSources, unchanged)
	require.NoError(t, err)
	require.Equal(t, []string{"--a=last", "$(A)"}, command.Args)
	require.Equal(t, []string{
		"HOSTNAME=orders-1", "A=last", "B=first $(C) blue", "C=$(A)", "D=blue", "E=orders-1", "F=shop", "X_colour=blue",
	}, command.Env)
}

func TestUnresolvedVariableStopsTheContainer(t *testing.T) {
	for valueFrom, want := range map[string]string{
		"secretKeyRef: {name: absent, key: key}":   "not found",
		"secretKeyRef: {name: login, key: absent}": `no key "absent"`,
		"fieldRef: {fieldPath: status.podIP}":      "does not support",
	} {
		pod := podWith(t, "containers: [{env: [{name: A, valueFrom: {"+valueFrom+"}}]}]")
		_, err := podCommand(pod, pod.Spec.Containers[0], testSources, unchanged)
		require.ErrorContains(t, err, want)
	}
}
