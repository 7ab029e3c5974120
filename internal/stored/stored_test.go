package stored

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

func rolloutWith(container string) string {
	return fmt.Sprintf(`{"apiVersion": "neaptide.dev/v1alpha1", "kind": "WorkerRollout", "metadata": {"name": "orders"},
		"spec": {"temporal": {"connection": "temporal"}, "template": {"spec": {"containers": [{"name": "worker", %s}]}}}}`, container)
}

func memory(value string) string { return `"resources": {"limits": {"memory": ` + value + `}}` }

func TestOneBadFieldSpoilsNeitherItsListNorItsObject(t *testing.T) {
	const at = "spec.template.spec.containers[0]."
	for container, want := range map[string]string{
		`"ports": [{"containerPort": 80808080808}]`:          "ports[0].containerPort is 80808080808, and must be a whole number up to 2147483647",
		`"livenessProbe": {"httpGet": {"port": 8080808080}}`: "livenessProbe.httpGet.port is 8080808080, and must be a text, or a whole number",
		`"args": "one"`:                                `args is "one", and must be a list`,
		memory(`"1e1.5"`):                              `resources.limits.memory is "1e1.5", and must be a quantity such as 512Mi`,
		memory(`"1e-999999999"`):                       `resources.limits.memory is "1e-999999999"`,
		memory(`"1E+999999999"`):                       `resources.limits.memory is "1E+999999999"`,
		memory(`1e-999999999`):                         `resources.limits.memory is 1e-999999999`,
		memory(`"` + strings.Repeat("9", 1<<20) + `"`): `resources.limits.memory is "999`,
	} {
		text := `{"apiVersion": "neaptide.dev/v1alpha1", "kind": "WorkerRolloutList", "items": [` + rolloutWith(container) + "," + rolloutWith(memory(`"1Gi"`)) + "]}"
		var list WorkerRolloutList
		_, _, err := serializer.NewCodecFactory(NewScheme()).UniversalDeserializer().Decode([]byte(text), nil, &list)
		require.NoError(t, err)
		bad, good := list.Items[0].DeepCopy(), list.Items[1]
		assert.ErrorContains(t, bad.Unreadable, at+want)
		assert.Less(t, len(bad.Unreadable.Error()), 200)
		assert.Equal(t, "orders temporal worker", fmt.Sprint(bad.Name, " ", bad.Spec.Temporal.Connection, " ", bad.Spec.Template.Spec.Containers[0].Name))
		assert.NoError(t, good.Unreadable)
	}
}

func TestUsualValuesAreWhole(t *testing.T) {
	for _, container := range []string{
		memory(`"512Mi"`), memory(`"1.5e3"`), memory(`"100m"`), memory(`"1E"`), memory(`"2Ei"`), memory(`1024`), memory(`" 1Gi "`),
		`"env": [{"name": "EPSILON", "value": "1e-999999999"}]`, `"fieldOfALaterKubernetes": 1e999`,
	} {
		var rollout WorkerRollout
		require.NoError(t, json.Unmarshal([]byte(rolloutWith(container)), &rollout))
		assert.NoError(t, rollout.Unreadable, container)
	}
}

func TestScaledObjectsAndConnectionsAreReadAlike(t *testing.T) {
	var so ScaledObject
	require.NoError(t, json.Unmarshal([]byte(`{"spec": {"maxReplicaCount": 3, "cooldownPeriod": 99999999999}}`), &so))
	assert.ErrorContains(t, so.Unreadable, "spec.cooldownPeriod")
	assert.EqualValues(t, 3, *so.Spec.MaxReplicaCount)

	var connection WorkerConnection
	require.NoError(t, json.Unmarshal([]byte(`{"status": {"conditions": [{"lastTransitionTime": "2026-01-02t15:04:05z"}]}}`), &connection))
	assert.ErrorContains(t, connection.Unreadable, "status.conditions[0].lastTransitionTime")
}

func FuzzDecode(f *testing.F) {
	f.Add(rolloutWith(memory(`"1e-999999999"`)))
	f.Fuzz(func(t *testing.T, text string) {
		var rollout WorkerRollout
		require.NoError(t, rollout.UnmarshalJSON([]byte(text)))
	})
}

func TestRepeatedKeyHidesNoValue(t *testing.T) {
	var port corev1.ContainerPort
	require.NoError(t, Decode([]byte(`{"containerPort":80808080808,"containerPort":80}`), &port))
	assert.EqualValues(t, 80, port.ContainerPort)
}
