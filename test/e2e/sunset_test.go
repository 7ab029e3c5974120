//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func containsAll(text string, parts ...string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

func refusing(code codes.Code, methods ...string) func(context.Context, string) error {
	return func(_ context.Context, method string) error {
		for _, refused := range methods {
			if method == refused {
				return status.Error(code, "refused by the test")
			}
		}
		return nil
	}
}

func TestPinnedWorkflowKeepsItsBuildButNoPod(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	v1 := w.deploy(image("v1"), deleteAtOnce)
	waiting := w.waitOn(v1)
	v2 := w.deploy(image("v2"))
	w.awaitPods(nameOf(v1), 0)
	// On the fast server heartbeats and pollers expire within this time.
	w.throughout(15*time.Second, "v1 stays, asleep", w.hasReplicas(nameOf(v1), 0))
	assert.Equal(t, "Draining", w.version(v1).Status)
	assert.Equal(t, "Asleep", w.version(v1).Pools[0].Reason)
	assert.Equal(t, v1, w.finish(waiting).BuildID)
	w.awaitOnly(v2)
}

func TestSummaryStuckAtDrainingKeepsNoBuild(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1"))
	v2 := w.deploy(image("v2"))
	w.await("v1 to drain", func() error { return await.Equal(w.version(v1).Status, "Drained") })
	w.neaptide.Kill()
	w.spoilSummary(v1)
	w.write(deleteAtOnce)
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.awaitOnly(v2)
}

// spoilSummary repeats what a drained version told its deployment when it began to drain.
func (w *world) spoilSummary(build string) {
	summary := fmt.Appendf(nil, `{"version":%q,"status":"WORKER_DEPLOYMENT_VERSION_STATUS_DRAINING","firstActivationTime":%q}`,
		w.deploymentName()+"."+build, time.Now().UTC().Format(time.RFC3339))
	payload := &commonpb.Payload{Metadata: map[string][]byte{converter.MetadataEncoding: []byte(converter.MetadataEncodingProtoJSON)}, Data: summary}
	w.await("the summary to be spoiled", func() error {
		err := w.temporal.SignalWorkflow(w.Context(), "temporal-sys-worker-deployment:"+w.deploymentName(), "", "sync-version-summary", converter.NewRawValue(payload))
		return errors.Join(err, await.That(slices.Contains(w.routing().draining, build), "it is not listed as Draining"))
	})
}

func TestGoingBackWhileDeletionIsDue(t *testing.T) {
	w := newWorld(t, setup{minutes: 1, proxy: true})
	old, oldImage := w.deploy(image("v1")), image("v1")
	live, liveImage := w.deploy(image("v2")), image("v2")

	const duringDelete = "while its record is being deleted"
	for moment, interrupt := range map[string]func(){
		"as it falls due": func() { w.write(deleteAtOnce) },
		"after its objects have gone": func() {
			w.proxy.refuse(refusing(codes.Unavailable, "DeleteWorkerDeploymentVersion"))
			w.write(deleteAtOnce)
			w.await("the Deployment to go", func() error { return await.That(w.deployment(nameOf(old)) == nil, "it is there") })
		},
		duringDelete: func() {
			asked := make(chan struct{}, 100)
			w.proxy.refuse(func(_ context.Context, method string) error {
				if method == "DeleteWorkerDeploymentVersion" {
					asked <- struct{}{}
				}
				return nil
			})
			w.write(deleteAtOnce)
			w.await("the delete", func() error { return await.That(len(asked) > 0, "none was sent") })
		},
	} {
		if moment == duringDelete && oldServer() {
			continue // It registers a deleted version again only once it has unloaded that version's queues.
		}
		t.Log("Going back", moment)
		w.awaitPods(nameOf(old), 0)
		w.await("the old build to drain", func() error { return await.Equal(w.version(old).Status, "Drained") })
		interrupt()
		w.write(oldImage, func(s *spec) { s.Sunset.DeleteDelay = seconds(3600) })
		require.NoError(t, w.neaptide.Restart(t.Context()))
		w.proxy.refuse(nil)
		require.Equal(t, old, w.deploy())
		old, live, oldImage, liveImage = live, old, liveImage, oldImage
	}
	assert.Equal(t, live, w.result(w.job(worker.JobInput{})).BuildID)
}

func TestDeletedObjectsReturnFromTheirRevision(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	v1 := w.deploy(image("v1"))
	waiting := w.waitOn(v1)
	v2 := w.deploy(image("v2"))
	// With a third build as the target, the spec holds neither template.
	w.apply(image("v3", "--no-poll"))

	for build, tag := range map[string]string{v1: "v1", v2: "v2"} {
		gone := w.deployment(nameOf(build))
		require.NoError(t, w.Kube.Delete(t.Context(), gone))
		require.NoError(t, w.Kube.Delete(t.Context(), &kedav1alpha1.ScaledObject{ObjectMeta: w.meta(gone.Name)}))
		w.await("the Deployment to return", func() error {
			d := w.deployment(gone.Name)
			return await.That(d != nil && d.UID != gone.UID, "it has not")
		})
		assert.Equal(t, "example.com/worker:"+tag, w.deployment(gone.Name).Spec.Template.Spec.Containers[0].Image)
		assert.Equal(t, gone.Spec.Template, w.deployment(gone.Name).Spec.Template)
	}
	assert.Equal(t, v1, w.finish(waiting).BuildID)
	assert.Equal(t, v2, w.result(w.job(worker.JobInput{})).BuildID)

	pods := w.podNames(nameOf(v2))
	require.NoError(t, w.Kube.DeleteAllOf(t.Context(), &appsv1.ControllerRevision{}, client.InNamespace(w.namespace), client.MatchingLabels{v1alpha1.BuildIDLabel: v2}))
	assert.Contains(t, w.awaitEvent("RevisionRestored"), v2)
	w.await("the new revision to own the Deployment", func() error { return await.Equal(len(w.deployment(nameOf(v2)).OwnerReferences), 2) })
	w.throughout(3*time.Second, "no pod is replaced", func() error {
		return await.That(!slices.ContainsFunc(w.podNames(nameOf(v2)), func(pod string) bool { return !slices.Contains(pods, pod) }), "one is")
	})

	patch(w, &appsv1.Deployment{ObjectMeta: w.meta(nameOf(v2))}, func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = "edited" })
	w.await("the edit to be undone", func() error {
		return await.Equal(w.deployment(nameOf(v2)).Spec.Template.Spec.Containers[0].Image, "example.com/worker:v2")
	})
}

func TestRefusedDeletesBackOffAndBlockNothing(t *testing.T) {
	w := newWorld(t, setup{minutes: 2, proxy: true})
	const method = "DeleteWorkerDeploymentVersion"
	w.proxy.refuse(refusing(codes.FailedPrecondition, method))
	v1 := w.deploy(image("v1"), deleteAtOnce)
	w.deploy(image("v2"))
	assert.Contains(t, w.awaitCondition(v1alpha1.ConditionCleanupBlocked, "DeleteRefused"), v1)
	// Delays of 2, 4 and 8 s allow four tries in 20 s. Without them there would be twenty.
	w.throughout(20*time.Second, "retries back off", func() error { return await.That(w.proxy.count(method) <= 5, "%d tries", w.proxy.count(method)) })
	v3 := w.deploy(image("v3"))

	w.neaptide.Kill()
	w.proxy.refuse(nil)
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.awaitOnly(v3)
	w.await("the condition to go", func() error {
		return await.That(meta.FindStatusCondition(w.rollout().Status.Conditions, v1alpha1.ConditionCleanupBlocked) == nil, "it is there")
	})
}

func TestSunsetKeepsTheLastBuildsAndTheirIdleSize(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	v1 := w.deploy(image("v1"), deleteAtOnce, func(s *spec) {
		s.Sunset.Keep, s.Sunset.ScaledownDelay, s.Scaling.MinReplicas = 1, seconds(3600), 1
	})
	v2 := w.deploy(image("v2"))
	w.await("v1 to drain", func() error { return await.Equal(w.version(v1).Status, "Drained") })
	w.throughout(12*time.Second, "v1 stands by", w.hasReplicas(nameOf(v1), 1))
	v3 := w.deploy(image("v3"), func(s *spec) { s.Sunset.ScaledownDelay = seconds(0) })
	w.awaitOnly(v2, v3)
	w.awaitPods(nameOf(v2), 0)
	w.throughout(5*time.Second, "v2 is kept", func() error { return errors.Join(w.hasOnly(v2, v3), w.hasReplicas(nameOf(v3), 1)()) })
}

func TestNothingIsWrittenOrLoggedAtRest(t *testing.T) {
	w := newWorld(t, setup{minutes: 1, proxy: true})
	v1 := w.deploy(image("v1"), func(s *spec) {
		s.PodReplacement.DisruptionBudget = &v1alpha1.DisruptionBudget{MaxUnavailable: number(1)}
		s.DeploymentLabels = map[string]string{"team": "payments"}
	})
	v2 := w.deploy(image("v2"))
	w.await("both builds to sleep", func() error {
		old, live := w.version(v1), w.version(v2)
		return errors.Join(await.Equal(old.Status, "Drained"), await.Equal(old.Pools[0].Reason, "Asleep"), await.Equal(live.Pools[0].Reason, "Asleep"),
			await.Equal(old.Pools[0].ReadyReplicas+live.Pools[0].ReadyReplicas, 0))
	})
	before, log, passes := w.metrics().Writes(), w.neaptide.LogTail(1), w.metrics().Sum("controller_runtime_reconcile_total", `controller="workerrollout"`)
	require.Positive(t, before)
	w.await("two more passes", func() error {
		return await.That(w.metrics().Sum("controller_runtime_reconcile_total", `controller="workerrollout"`) >= passes+2, "not yet")
	})
	assert.Equal(t, before, w.metrics().Writes())
	assert.Equal(t, log, w.neaptide.LogTail(1))
}
