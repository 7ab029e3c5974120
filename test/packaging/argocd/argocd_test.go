package argocd_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/packaging/argocd"
)

const generation = 2

func is(conditionType string, reason v1alpha1.Reason) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: string(reason), Message: "about " + string(reason)}
}

func notReady(reason v1alpha1.Reason) metav1.Condition {
	c := is(v1alpha1.ConditionReady, reason)
	c.Status = metav1.ConditionFalse
	return c
}

func rollout(observed int64, conditions ...metav1.Condition) runtime.Object {
	return &v1alpha1.WorkerRollout{
		ObjectMeta: metav1.ObjectMeta{Generation: generation},
		Status:     v1alpha1.WorkerRolloutStatus{ObservedGeneration: observed, Conditions: conditions},
	}
}

func reconciling(reason v1alpha1.Reason, more ...metav1.Condition) runtime.Object {
	return rollout(generation, append(more, notReady(reason), is(v1alpha1.ConditionReconciling, reason))...)
}

func connection(observed int64, conditions ...metav1.Condition) runtime.Object {
	return &v1alpha1.WorkerConnection{
		ObjectMeta: metav1.ObjectMeta{Generation: generation},
		Status:     v1alpha1.WorkerConnectionStatus{ObservedGeneration: observed, Conditions: conditions},
	}
}

func TestHealthFollowsTheConditions(t *testing.T) {
	live := is(v1alpha1.ConditionReady, v1alpha1.ReasonLive)
	failed := []metav1.Condition{notReady(v1alpha1.ReasonGateFailed), is(v1alpha1.ConditionStalled, v1alpha1.ReasonGateFailed)}
	held := is(v1alpha1.ConditionRoutingHeld, v1alpha1.ReasonChangedByHand)
	for name, c := range map[string]struct {
		object          runtime.Object
		status, message string
	}{
		"no status":                {rollout(0), argocd.Progressing, "Waiting"},
		"no conditions":            {rollout(generation), argocd.Progressing, "Waiting"},
		"the last spec was live":   {rollout(generation-1, live), argocd.Progressing, "Waiting"},
		"the last spec failed":     {rollout(generation-1, failed...), argocd.Progressing, "Waiting"},
		"live":                     {rollout(generation, live), argocd.Healthy, "about Live"},
		"live with routing held":   {rollout(generation, held, live), argocd.Healthy, "about Live"},
		"failed":                   {rollout(generation, failed...), argocd.Degraded, "about GateFailed"},
		"an old build cannot work": {rollout(generation, live, is(v1alpha1.ConditionDegraded, v1alpha1.ReasonConfigMissing)), argocd.Degraded, "about ConfigMissing"},
		"ramping":                  {reconciling(v1alpha1.ReasonRamping), argocd.Progressing, "about Ramping"},
		"paused":                   {reconciling(v1alpha1.ReasonPaused), argocd.Suspended, "about Paused"},
		"waiting for a promotion":  {reconciling(v1alpha1.ReasonWaitingForPromotion), argocd.Suspended, "about WaitingForPromotion"},
		"waiting for the routing":  {reconciling(v1alpha1.ReasonChangedByHand, held), argocd.Suspended, "about ChangedByHand"},
		"warming up while held":    {reconciling(v1alpha1.ReasonWaitingForPods, held), argocd.Progressing, "about WaitingForPods"},
		"untried connection":       {connection(0), argocd.Progressing, "Waiting"},
		"edited connection":        {connection(generation-1, live), argocd.Progressing, "Waiting"},
		"working connection":       {connection(generation, live), argocd.Healthy, "about Live"},
		"connection with an error": {connection(generation, notReady("CredentialsRejected")), argocd.Degraded, "about CredentialsRejected"},
	} {
		t.Run(name, func(t *testing.T) {
			status, message, err := argocd.Health(c.object)
			require.NoError(t, err)
			assert.Equal(t, c.status, status)
			assert.Contains(t, message, c.message)
		})
	}
}

func TestUnstructuredObjectsAreCheckedByTheirKind(t *testing.T) {
	object := &unstructured.Unstructured{Object: map[string]any{"kind": "WorkerRollout", "metadata": map[string]any{"generation": int64(1)}}}
	status, _, err := argocd.Health(object)
	require.NoError(t, err)
	assert.Equal(t, argocd.Progressing, status)

	object.SetKind("Deployment")
	_, _, err = argocd.Health(object)
	assert.Error(t, err)
}
