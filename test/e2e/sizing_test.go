//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

var longJob = worker.JobInput{Duration: 10 * time.Minute}

func minReplicas(n int32) edit { return func(s *spec) { s.Scaling.MinReplicas = n } }

// busyWorkers returns the identities of the workers that run an activity.
func busyWorkers(e *pb.Explanation) []string {
	var busy []string
	for _, worker := range e.GetInputs().GetWorkers() {
		if worker.GetActivitySlots().GetUsed() > 0 {
			busy = append(busy, worker.GetIdentity())
		}
	}
	return busy
}

// occupy gives n pods a long activity each. Temporal picks the pod, so it may take more than n activities.
func (w *world) occupy(build string, n int) {
	w.Helper()
	for range 100 {
		response, err := w.explain(w.neaptide, nameOf(build))
		require.NoError(w, err)
		if len(busyWorkers(response.GetExplanations()[0])) == n {
			return
		}
		before := usedSlots(response.GetExplanations()[0])
		w.job(longJob)
		w.awaitExplanation(nameOf(build), "the activity to show", func(e *pb.Explanation) bool { return usedSlots(e) > before })
	}
	w.Fatalf("100 activities did not reach %d pods", n)
}

func usedSlots(e *pb.Explanation) (used int64) {
	for _, worker := range e.GetInputs().GetWorkers() {
		used += worker.GetActivitySlots().GetUsed()
	}
	return used
}

func TestFullPodsAreKeptAndOverdueTasksAddOne(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	v1 := w.deploy(image("v1", "--slots=1"), minReplicas(5), func(s *spec) {
		s.Scaling.TargetSlotUtilization, s.Scaling.TargetBacklogAge = 100, seconds(8)
	})
	w.awaitPods(nameOf(v1), 5)
	w.occupy(v1, 5)
	pods := w.podNames(nameOf(v1))
	w.apply(minReplicas(0))
	w.throughout(45*time.Second, "five full pods stay after the rates have gone to zero", w.hasReplicas(nameOf(v1), 5))
	assert.Equal(t, pods, w.podNames(nameOf(v1)))

	first, second := w.job(worker.JobInput{}), w.job(worker.JobInput{})
	assert.NotContains(t, pods, w.result(first).Pod)
	w.result(second)
	assert.Equal(t, []int32{5, 6}, w.history.sizes(nameOf(v1))[len(w.history.sizes(nameOf(v1)))-2:])
}

func TestPodsWithOneActivityEachAreNotPacked(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	v1 := w.deploy(image("v1"), minReplicas(5))
	w.awaitPods(nameOf(v1), 5)
	w.occupy(v1, 5)
	w.apply(minReplicas(0))
	assert.EqualValues(t, 5, w.awaitScalerReason(nameOf(v1), "BusyPods").GetPods())
	w.throughout(45*time.Second, "five busy pods of 1,000 slots stay", w.hasReplicas(nameOf(v1), 5))
	w.apply(func(s *spec) { s.Scaling.AllowPacking = true })
	w.awaitPods(nameOf(v1), 1)
}

func TestScaleInKeepsTheBusyPod(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	v1 := w.deploy(image("v1"), minReplicas(3))
	w.awaitPods(nameOf(v1), 3)
	w.occupy(v1, 1)
	identity := busyWorkers(w.awaitExplanation(nameOf(v1), "one busy pod", func(e *pb.Explanation) bool { return len(busyWorkers(e)) == 1 }))[0]
	pods := w.pods(nameOf(v1))
	busy := pods[slices.IndexFunc(pods, func(p corev1.Pod) bool { return containsAll(identity, p.Name) })]
	// Kubernetes would otherwise pick at random. This makes it prefer the idle pods, unless the busy one gets a cost.
	for _, pod := range pods {
		if pod.Name != busy.Name {
			patch(w, &pod, func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, corev1.PodDeletionCost, "1") })
		}
	}
	w.apply(minReplicas(0))
	w.awaitPods(nameOf(v1), 1)
	assert.Equal(t, []string{busy.Name}, w.podNames(nameOf(v1)))
}

func TestBurstNeedsNoHPA(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	v1 := w.deploy(image("v1", "--slots=1"), func(s *spec) { s.Scaling.MaxReplicas = 6 })
	w.awaitPods(nameOf(v1), 0)
	w.neaptide.Kill()
	var jobs []workflowRun
	for range 30 {
		jobs = append(jobs, w.job(worker.JobInput{Duration: 3 * time.Second}))
	}
	require.NoError(t, w.neaptide.Restart(t.Context()))
	for _, job := range jobs {
		assert.Equal(t, 1, w.result(job).Attempt)
	}
	w.awaitPods(nameOf(v1), 0)

	// KEDA's own event shows that the raised minimum did it, in one step.
	var events corev1.EventList
	require.NoError(t, w.Kube.List(t.Context(), &events, client.InNamespace(w.namespace)))
	assert.True(t, slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
		return e.Reason == "KEDAScaleTargetActivated" && containsAll(e.Message, " to 6")
	}), "sizes: %v", w.history)
	var so kedav1alpha1.ScaledObject
	require.NoError(t, w.Kube.Get(t.Context(), w.key(nameOf(v1)), &so))
	assert.EqualValues(t, 1, *so.Spec.MinReplicaCount, "the next wake starts small again")
	for _, entry := range w.deployment(nameOf(v1)).ManagedFields {
		if entry.Manager == "neaptide" {
			assert.NotContains(t, entry.FieldsV1.String(), `"f:replicas"`)
		}
	}
}

func TestCapacityComesBeforeTraffic(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	v1 := w.deploy(image("v1", "--slots=1"), minReplicas(4), func(s *spec) { s.Scaling.TargetSlotUtilization = 100 })
	w.awaitPods(nameOf(v1), 4)
	w.occupy(v1, 4)
	w.apply(minReplicas(0))

	quota := &corev1.ResourceQuota{ObjectMeta: w.meta("pods"), Spec: corev1.ResourceQuotaSpec{
		Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("6")},
	}}
	w.create(quota)
	w.await("the quota to count", func() error {
		return errors.Join(w.Kube.Get(t.Context(), w.key(quota.Name), quota), await.Equal(len(quota.Status.Used), 1))
	})
	v2 := w.apply(image("v2", "--slots=1"))
	w.await("the status to say that four pods do not fit", func() error {
		message := w.awaitReason("InsufficientCapacity")
		return await.That(containsAll(message, "2 of the 4", "minCapacityPercent"), "%s", message)
	})
	w.throughout(5*time.Second, "v1 stays Current", w.isCurrent(v1))

	w.deploy(func(s *spec) { s.Rollout.MinCapacityPercent = new(int32(50)) })
	w.throughout(25*time.Second, "v2 keeps its size though it has no load yet", w.hasReplicas(nameOf(v2), 4))
	w.awaitPods(nameOf(v2), 0)
}

func TestExtraTriggersApplyToCurrentOnly(t *testing.T) {
	w := newWorld(t, setup{})
	// The window began an hour ago, and lasts for two more.
	hour := time.Now().UTC().Hour()
	v1 := w.deploy(image("v1"), func(s *spec) {
		s.Scaling.Triggers = []v1alpha1.Trigger{{Type: "cron", Metadata: map[string]string{
			"timezone": "UTC", "start": fmt.Sprintf("0 %d * * *", (hour+23)%24), "end": fmt.Sprintf("0 %d * * *", (hour+2)%24), "desiredReplicas": "2",
		}}}
	})
	w.awaitPods(nameOf(v1), 2)
	v2 := w.deploy(image("v2"))
	w.awaitPods(nameOf(v1), 0)
	w.awaitPods(nameOf(v2), 2)
}
