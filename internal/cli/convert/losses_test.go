package convert

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// templateOf gives the worker of workerWith one object for each version.
func templateOf(kind, spec string) string {
	return "\n---\n{apiVersion: temporal.io/v1alpha1, kind: WorkerResourceTemplate, metadata: {name: t}, " +
		"spec: {workerDeploymentRef: {name: orders}, template: {kind: " + kind + ", spec: {" + spec + "}}}}"
}

func lossesOf(t *testing.T, text string) (losses []string) {
	t.Helper()
	result, err := convert(text, Options{})
	require.NoError(t, err)
	for _, note := range result.Notes {
		if note.Lost {
			losses = append(losses, note.Object+": "+note.Text)
		}
	}
	return losses
}

var plainWorker = workerWith(`"image": "worker"`)

func TestEachUseOfTheControllersLabelsIsReported(t *testing.T) {
	const service = "\n---\n{kind: Service, metadata: {name: s}, spec: {selector: {temporal.io/deployment-name: orders}}}"
	for text, want := range map[string]string{
		workerWith(`"env": [{"name": "V", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['temporal.io/build-id']"}}}]`): "WorkerDeployment orders: " +
			"spec.template.spec.containers[0].env[0].valueFrom.fieldRef.fieldPath, which names the label temporal.io/build-id. The pods of a new build have neaptide.dev/build-id",
		plainWorker + service: "Service s: spec.selector, which names the label temporal.io/deployment-name. The pods of a new build have neaptide.dev/rollout",
		plainWorker + templateOf("ScaledObject", `triggers: [{type: prometheus, metadata: {query: "sum by (label_temporal_io_worker_group) (up)"}}]`): "WorkerResourceTemplate t: " +
			"spec.template.spec.triggers[0].metadata.query, which names the label temporal_io_worker_group. The pods of a new build have neaptide.dev/pool",
	} {
		losses := lossesOf(t, text)
		require.Len(t, losses, 1)
		assert.Contains(t, losses[0], want)
	}
	assert.Empty(t, lossesOf(t, service), "with no worker, the controller keeps its pods")
	assert.Empty(t, lossesOf(t, plainWorker+"\n---\n{kind: Pod, metadata: {name: p, labels: {temporal.io/build-id: v1}}}"))
}

func TestDefaultsThatDifferAreCarriedOverOrNamed(t *testing.T) {
	result, err := convert(workerWith(`"envFrom": [{"configMapRef": {"name": "settings"}}]`)+templateOf("HorizontalPodAutoscaler", "maxReplicas: 5"), Options{})
	require.NoError(t, err)
	scaling := result.Rollouts[0].Spec.Scaling
	assert.Equal(t, 5*time.Minute, scaling.ScaleDownWindow.Value())
	assert.Equal(t, []v1alpha1.Trigger{{Type: "cpu", MetricType: "Utilization", Metadata: map[string]string{"value": "80"}}}, scaling.Triggers)
	for _, want := range []string{"cpu now scales only the Current version", "all of its pods at once", "an old build sleeps", "a copy of ConfigMap settings", "now rolled back"} {
		assert.Contains(t, fmt.Sprint(result.Notes), want)
	}
	assert.NotContains(t, fmt.Sprint(result.Notes), "not carried over")
}

func TestOnlyRealLossesAreReported(t *testing.T) {
	queueTypes := func(types string) string {
		return plainWorker + templateOf("ScaledObject", `triggers: [{type: temporal, metadata: {taskQueue: mail, namespace: "", queueTypes: "`+types+`"}}]`)
	}
	assert.Empty(t, lossesOf(t, queueTypes("workflow,activity")))
	assert.Len(t, lossesOf(t, queueTypes("activity")), 1)
	assert.Empty(t, lossesOf(t, plainWorker+templateOf("PodDisruptionBudget", "minAvailable: 1, selector: {matchLabels: {}}")))
	assert.Len(t, lossesOf(t, plainWorker+templateOf("PodDisruptionBudget", "minAvailable: 1, selector: {matchLabels: {app: a}}")), 1)
}
