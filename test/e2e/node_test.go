//go:build e2e

package e2e

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// These tests run on a real node. Neaptide is the chart's two pods, and it, Temporal
// and the workers are on their default settings, but for a shorter cooldown.

const restrictedNamespace = `
apiVersion: v1
kind: Namespace
metadata:
  name: ` + cluster.KEDANamespace + `
  labels: {pod-security.kubernetes.io/enforce: restricted}
`

func installOnRealNode(ctx context.Context, r *rig.Rig) (rig.Release, error) {
	if err := errors.Join(r.PushImages(ctx, "v1", "v2"), r.Apply(ctx, []byte(restrictedNamespace))); err != nil {
		return rig.Release{}, err
	}
	return r.Install(ctx, r.Programs, "neaptide")
}

// chartPodsInUse is held by a test while it takes away the chart's pods, which all tests share.
var chartPodsInUse sync.Mutex

func newNodeWorld(t *testing.T) *world { return newNodeWorldWith(t, nil) }

func newNodeWorldWith(t *testing.T, ownServer *cluster.TemporalOptions) *world {
	onlyUnder(t, "test-node")
	w := newWorld(t, setup{defaultTimings: true, byHand: true, ownServer: ownServer})
	w.create(w.connection())
	t.Cleanup(func() {
		logs, err := filepath.Glob(w.PodLog(cluster.KEDANamespace, "neaptide-*"))
		require.NoError(t, err)
		require.NotEmpty(t, logs)
		for _, log := range logs {
			w.assertCleanLog(log)
		}
	})
	return w
}

// defaultImage runs the example worker with its SDK's defaults.
func defaultImage(tag string, args ...string) edit {
	return func(s *spec) { s.Template = rig.Template(tag, args...) }
}

func (w *world) chartPods() []corev1.Pod {
	var list corev1.PodList
	require.NoError(w, w.Kube.List(w.Context(), &list, client.InNamespace(cluster.KEDANamespace)))
	return list.Items
}

// leader returns the name of the pod that holds the Lease.
func (w *world) leader() string {
	var lease coordinationv1.Lease
	require.NoError(w, w.Kube.Get(w.Context(), client.ObjectKey{Namespace: cluster.KEDANamespace, Name: "neaptide"}, &lease))
	pod, _, _ := strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
	return pod
}

func TestNodeRunsTheChartUnderTheRestrictedProfile(t *testing.T) {
	w := newNodeWorld(t)
	chartPodsInUse.Lock()
	defer chartPodsInUse.Unlock()
	w.await("two ready pods", func() error {
		pods := w.chartPods()
		ready := !slices.ContainsFunc(pods, func(p corev1.Pod) bool {
			return len(p.Status.ContainerStatuses) != 1 || !p.Status.ContainerStatuses[0].Ready
		})
		return errors.Join(await.Equal(len(pods), 2), await.That(ready, "one is not ready"))
	})
	for _, pod := range w.chartPods() {
		container := pod.Status.ContainerStatuses[0]
		assert.True(t, strings.HasPrefix(container.ContainerID, "containerd://"), container.ContainerID)
		assert.Zero(t, container.RestartCount)
	}

	lax := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.KEDANamespace, Name: "lax"}, Spec: rig.Template("v1").Spec}
	assert.ErrorContains(t, w.Kube.Create(t.Context(), lax, client.DryRunAll), `violates PodSecurity "restricted`)
}

func TestNodeDeploysSleepsAndWakes(t *testing.T) {
	w := newNodeWorld(t)
	v1 := w.deploy(undeclared, defaultImage("v1"))
	waiting := w.waitOn(v1)
	v2 := w.deploy(defaultImage("v2"))
	w.awaitPods(nameOf(v1), 0)
	w.awaitPods(nameOf(v2), 0)

	result := w.result(w.job(worker.JobInput{}))
	assert.Equal(t, v2, result.BuildID)
	assert.Equal(t, []string{result.Pod}, w.podNames(nameOf(v2)))
	assert.Equal(t, v1, w.finish(waiting).BuildID)
	assert.Equal(t, []int32{1, 0, 1}, w.history.sizes(nameOf(v1)))
	assert.Equal(t, []int32{1, 0, 1}, w.history.sizes(nameOf(v2)))
}

func TestNodeUpgradesTheChartUnderAnActivity(t *testing.T) {
	w := newNodeWorld(t)
	// A task that starts just before the pod goes is not seen, so the pod has a floor until then.
	v1 := w.deploy(defaultImage("v1"), minReplicas(1))
	chartPodsInUse.Lock()
	unlock := sync.OnceFunc(chartPodsInUse.Unlock)
	defer unlock()
	job := w.job(worker.JobInput{Duration: 110 * time.Second})
	w.awaitActivities(job)
	w.apply(minReplicas(0))
	workers, old := w.podUIDs(), w.chartPods()

	_, err := w.Install(t.Context(), w.Programs, "neaptide", "--set-string=podAnnotations.upgraded="+w.namespace)
	require.NoError(t, err)
	for _, pod := range old {
		w.awaitGone(&pod)
	}
	unlock()
	require.NoError(t, w.activityRuns(job), "the activity must outlast the upgrade")
	assert.Equal(t, 1, w.result(job).Attempt)
	assert.Equal(t, workers, w.podUIDs())
	assert.NotEqual(t, v1, w.deploy(defaultImage("v2")), "the new pods run the loop")
}

func TestNodeGivesNoTrafficToABuildThatCannotRun(t *testing.T) {
	onlyUnder(t, "test-node")
	t.Parallel()
	for name, bad := range map[string]struct {
		build               edit
		kubeletSays, reason string
		message             string
	}{
		"no image":   {defaultImage("absent"), "ImagePullBackOff", "PodsNotReady", "worker:absent"},
		"crash loop": {defaultImage("v2", "--crash"), "CrashLoopBackOff", "PodsCrashing", "exited with code 1"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newNodeWorld(t)
			v1 := w.deploy(defaultImage("v1"))
			v2 := w.apply(bad.build)
			w.await("the kubelet to back off", func() error {
				pods := w.pods(nameOf(v2))
				return await.That(len(pods) == 1 && strings.Contains(pods[0].Status.String(), bad.kubeletSays), "%v", pods)
			})
			w.apply(func(s *spec) { s.Rollout.ProgressDeadline = seconds(15) })
			assert.Contains(t, w.awaitStalled(bad.reason), bad.message)
			assert.Equal(t, v1, w.result(w.job(worker.JobInput{})).BuildID)
			w.awaitPods(nameOf(v2), 0)
			w.deploy(defaultImage("v2"), func(s *spec) { s.Rollout.ProgressDeadline = nil })
		})
	}
}

func TestNodeLosesItsLeaderInMidRamp(t *testing.T) {
	w := newNodeWorld(t)
	v1 := w.deploy(defaultImage("v1"))
	chartPodsInUse.Lock()
	unlock := sync.OnceFunc(chartPodsInUse.Unlock)
	defer unlock()
	stop := w.load(2*time.Second, 200, func(int) worker.JobInput { return worker.JobInput{Duration: 3 * time.Second} })
	v2 := w.apply(defaultImage("v2"), progressive(step(25, 20), step(50, 1)))
	w.awaitStep(v2, 25)
	workers := w.podUIDs()

	leader := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.KEDANamespace, Name: w.leader()}}
	require.NoError(t, w.Kube.Delete(t.Context(), leader))
	w.awaitGone(leader)
	w.await("another pod to lead", func() error { return await.That(!slices.Contains([]string{"", leader.Name}, w.leader()), "none does") })
	unlock()
	w.awaitStep(v2, 50)
	assert.Equal(t, workers, w.podUIDs())
	w.awaitLive(v2)

	builds := map[string]bool{}
	for _, job := range stop() {
		result := w.result(job)
		builds[result.BuildID] = true
		assert.Equal(t, 1, result.Attempt)
	}
	assert.Equal(t, map[string]bool{v1: true, v2: true}, builds)
}
