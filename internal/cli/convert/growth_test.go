package convert

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// autoscalers are templates for 6 to 30 pods, with a place for the rules of scaleUp.
var autoscalers = []string{
	`{kind: HorizontalPodAutoscaler, spec: {minReplicas: 6, maxReplicas: 30, behavior: {scaleUp: {%s}}}}`,
	`{kind: ScaledObject, spec: {minReplicaCount: 6, maxReplicaCount: 30, advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleUp: {%s}}}}}}`,
}

func convertTemplate(template, more string) (Result, error) {
	return convert(workerWith(`"image": "worker"`)+"\n---\n"+`{apiVersion: temporal.io/v1alpha1, kind: WorkerResourceTemplate, metadata: {name: scale},
  spec: {workerDeploymentRef: {name: orders}, template: `+template+", "+more+"}}", Options{})
}

func limitOf(scaling v1alpha1.Scaling) string {
	if scaling.MaxScaleUp == nil {
		return ""
	}
	return fmt.Sprintf("%d/%s", scaling.MaxScaleUp.Pods, scaling.MaxScaleUp.Period.Value())
}

func TestScaleUpPoliciesBecomeAStepThatIsNoFaster(t *testing.T) {
	const two, half, huge = "{type: Pods, value: 2, periodSeconds: 60}", "{type: Percent, value: 50, periodSeconds: 60}", "{type: Pods, value: 1000, periodSeconds: 1}"
	for rules, c := range map[string]struct{ limit, loss string }{
		"":                                     {},
		"policies: [" + two + "]":              {"2/1m0s", ""},
		"policies: [" + half + "]":             {"3/1m0s", "3 in 1m0s"},
		"policies: [" + two + "," + half + "]": {"3/1m0s", "policies, in part"},
		"policies: [" + two + "," + half + "], selectPolicy: Min":                 {"2/1m0s", "policies, in part"},
		"policies: [" + two + ", {type: Pods, value: 1, periodSeconds: 10}]":      {"1/10s", "policies, in part"},
		"policies: [" + huge + `], tolerance: "0", stabilizationWindowSeconds: 0`: {},
		"policies: [" + two + "," + huge + "]":                                    {},
		"policies: [" + two + "], selectPolicy: Disabled":                         {"", "selectPolicy Disabled"},
		"policies: [" + two + "], stabilizationWindowSeconds: 30":                 {"2/1m0s", "stabilizationWindowSeconds"},
		`tolerance: "0.1"`: {"", "tolerance"},
	} {
		for _, autoscaler := range autoscalers {
			result, err := convertTemplate(fmt.Sprintf(autoscaler, rules), "")
			require.NoError(t, err, rules)
			require.Equal(t, c.limit, limitOf(result.Rollouts[0].Spec.Scaling), rules)
			if c.loss == "" {
				requireLosses(t, result)
			} else {
				requireLosses(t, result, c.loss)
			}
		}
	}
}

func TestAPolicyThatNoHPATakesIsRefused(t *testing.T) {
	for _, rules := range []string{"selectPolicy: Least", "policies: [{type: Pods, value: 1}]", "policies: [{type: Nodes, value: 1, periodSeconds: 1}]"} {
		_, err := convertTemplate(fmt.Sprintf(autoscalers[0], rules), "")
		field, _, _ := strings.Cut(rules, ":")
		require.ErrorContains(t, err, "spec.template.spec.behavior.scaleUp."+field)
	}
}

func TestOnlyATemplateForVersionsWithTrafficBoundsTheTotal(t *testing.T) {
	for statuses, want := range map[string]int32{"": 0, "Current": 30, "Ramping, Current, Current": 60, "Current, Draining": 0} {
		result, err := convertTemplate(fmt.Sprintf(autoscalers[0], ""), "versionStatuses: ["+statuses+"]")
		require.NoError(t, err)
		require.Equal(t, want, result.Rollouts[0].Spec.Scaling.MaxTotalReplicas, statuses)
	}
}

func TestTheKeysOfATemplatesTriggerAreCarriedOrReported(t *testing.T) {
	result, err := convertTemplate(`{kind: ScaledObject, spec: {triggers: [
  {type: external-push, metadata: {connection: temporal, taskQueueFromEnv: QUEUE, maxScaleUp: 2/30s}},
  {type: temporal, metadata: {taskQueue: "a,b", namespace: "", queueTypes: "workflow,activity"}}]}}`, "")
	require.NoError(t, err)
	require.Equal(t, "2/30s", limitOf(result.Rollouts[0].Spec.Scaling))
	require.EqualValues(t, []string{"a,b"}, result.Rollouts[0].Spec.TaskQueues)
	requireLosses(t, result, "taskQueueFromEnv")
}
