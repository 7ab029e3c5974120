//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func (w *world) explainWork(args ...string) string {
	w.Helper()
	return strings.Join(strings.Fields(w.mustRun(append([]string{"explain", rolloutName}, args...)...)), " ")
}

// addTenant returns the flag for acting as someone who has rights only in this namespace, and none to its Secrets.
func (w *world) addTenant() string {
	w.create(&rbacv1.Role{ObjectMeta: w.meta("tenant"), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"neaptide.dev"}, Resources: []string{"workerrollouts"}, Verbs: []string{"get", "patch"}},
		{APIGroups: []string{"keda.sh", "apps", "autoscaling"}, Resources: []string{"scaledobjects", "deployments", "horizontalpodautoscalers"}, Verbs: []string{"get"}},
	}}, &rbacv1.RoleBinding{
		ObjectMeta: w.meta("tenant"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "tenant"}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "tenant"}},
	})
	return "--as=tenant"
}

func TestExplainWithATenantsRights(t *testing.T) {
	w := newWorld(t, setup{})
	tenant := w.addTenant()
	w.addPools(userPool{name: "silent", args: []string{"--heartbeat=-1s"}})
	w.startOn("silent", worker.Wait)
	v1 := w.deploy(image("v1", "--slots=1"), func(s *spec) { s.Scaling.MaxReplicas = 2 })
	for range 8 {
		w.job(worker.JobInput{Duration: time.Hour})
	}
	awaitText := func(name string, parts ...string) {
		w.await("the explanation of "+name, func() error {
			text := strings.Join(strings.Fields(w.mustRun("explain", name, tenant)), " ")
			return await.That(containsAll(text, parts...), "%s", text)
		})
	}
	awaitText(rolloutName, "has 2 of 2 pods ready", `activity tasks on "jobs": 6`, "scaling.maxReplicas holds it at 2", "its HPA wants 2 pods")
	awaitText("silent", "ScaledObject "+w.namespace+"/silent", "open workflows (1)", "NoHeartbeats has kept it for")
	assert.Contains(t, w.explainWork("--queue=jobs", tenant), "build "+v1+", which is Current. Deployment "+nameOf(v1)+" has 2 of 2 pods ready, and may have no more")

	lost := w.startOn("nobody's", worker.Wait)
	require.Equal(t, `Workflow "`+lost.GetID()+`"
  It is Running, and is pinned to no build.
  Its workflow task on task queue "nobody's" waits for a worker that does not
  exist. No build that gets traffic has polled this queue, and no unversioned
  worker does. Check the queue's name, or deploy a build that polls it.
`, w.mustRun("explain", rolloutName, "--workflow", lost.GetID(), tenant))
	w.mustFail("no WorkerRollout or ScaledObject", "explain", "absent", tenant)

	metrics := w.metrics()
	assert.InDelta(t, 2, metrics.Sum("neaptide_version_pods", v1), 0)
	assert.Positive(t, metrics.Sum("neaptide_version_pod_seconds_total", "silent"))
	assert.InDelta(t, 1, metrics.Sum("neaptide_rollout_current_build", v1), 0)
}
