package pacer

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

type costs = map[string]string

// costs returns those that are set.
func (s *shop) costs() costs {
	var pods corev1.PodList
	require.NoError(s.t, s.List(s.t.Context(), &pods))
	found := costs{}
	for _, p := range pods.Items {
		require.Equal(s.t, "shop", p.Annotations["team"], "other annotations stay")
		if cost, set := p.Annotations[corev1.PodDeletionCost]; set {
			found[p.Name] = cost
		}
	}
	return found
}

func (s *shop) setCost(name, cost string) {
	change(s, &corev1.Pod{ObjectMeta: named(name)}, func(p *corev1.Pod) { p.Annotations[corev1.PodDeletionCost] = cost })
}

func shownCosts(pool evidence.Pool) (costs []int32) {
	for _, p := range pool.Pods {
		costs = append(costs, p.Cost)
	}
	return costs
}

func TestPodsThatMustStayAreMarkedBeforeAScaleIn(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.says(wants(3, "b"))
		require.Equal(t, costs{"b": busyCost}, s.costs(), "a person may add a pod, which the HPA takes back at once")

		s.says(wants(1, "b"))
		require.Equal(t, costs{"b": busyCost}, s.costs())
		require.Equal(t, []int32{0, 1000, 0}, shownCosts(s.shown()))
		require.True(t, s.shown().Ordered)

		s.takeCalls()
		s.says(wants(1, "c"))
		require.Equal(t, []string{"patch Pod c", "patch Pod b"}, s.takeWrites(), "a mark goes on before another comes off")
		require.Equal(t, []int32{0, 0, 1000}, shownCosts(s.shown()))

		s.says(fails(errDown))
		require.Equal(t, costs{"c": busyCost}, s.costs(), "an error changes no mark")
		s.says(wants(0))
		require.Empty(t, s.costs())
	})
}

func TestCostsOfOthersStay(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.setCost("a", "7")
		s.setCost("b", "-3")
		once := sync.OnceFunc(func() { s.setCost("c", "5") })
		s.onCall("patch Pod c", func(context.Context) error { once(); return nil })
		s.says(wants(2, "a", "c"))
		s.wait(soon)
		require.Equal(t, costs{"a": "7", "b": "-3", "c": "5"}, s.costs())
		require.Equal(t, []int32{7, -3, 5}, shownCosts(s.shown()))
	})
}

func TestMarkThatFailsIsNotShown(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.fail("patch Pod", errForbidden)
		s.says(wants(1, "b"))
		require.Equal(t, []int32{0, 0, 0}, shownCosts(s.shown()))
		require.True(t, s.isHeld(), "the cooldown is held all the same")
	})
}

func TestMarksFollowEveryWrittenTriggerAndNoOther(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.edit(func(so *stored.ScaledObject) { so.Spec.Triggers[0] = written("mail") })
		s.says(wants(1, "a"))
		require.Empty(t, s.costs(), "one trigger is yet to answer")
		s.says(wants(1, "a"), wantsOn("mail", 1, "b"), wantsOn("unwritten", 9, "c"))
		require.Equal(t, costs{"a": busyCost, "b": busyCost}, s.costs())
	})
}

func TestPoolShowsOnlyTheLivePodsOfItsTarget(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.addPod("evicted", func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed })
		s.addPod("of-a-job", func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "Job" })
		s.addPod("of-a-canary", func(p *corev1.Pod) { p.OwnerReferences[0].Name = "worker-canary-1" })
		s.addPod("terminating", func(p *corev1.Pod) { p.Finalizers = []string{"example.com/slow"} })
		require.NoError(t, s.Delete(t.Context(), &corev1.Pod{ObjectMeta: named("terminating")}))
		s.says(wants(1, "of-a-canary"))
		require.Equal(t, evidence.Pool{State: evidence.PoolRead, Workload: "worker", Replicas: 3, Ordered: true, Pods: []evidence.Pod{
			{Name: "a", Ready: true}, {Name: "b", Ready: true}, {Name: "c", Ready: true},
		}}, s.shown())
		require.Empty(t, s.costs())

		s.addPod("newer", func(p *corev1.Pod) {
			p.OwnerReferences[0].Name, p.Labels[appsv1.DefaultDeploymentUniqueLabelKey], p.Status.Conditions = "worker-2", "2", nil
		})
		s.says(wants(1))
		require.False(t, s.shown().Ordered, "two ReplicaSets share a scale-in")
		require.Equal(t, evidence.Pod{Name: "newer"}, s.shown().Pods[3])
	})
}

func TestReplicasThatDisagreeDoNotFight(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		other := s.startReplica()
		s.says(wants(1, "b"))
		s.wait(time.Second)
		other.says(wants(0))
		s.wait(2 * time.Hour)
		require.Equal(t, costs{"b": busyCost}, s.costs(), "the one that sees work wins")
		require.True(t, s.isHeld())
		require.Less(t, len(s.takeWrites()), 30, "a fight would take 960")

		s.says()
		s.wait(time.Hour)
		require.Empty(t, s.costs(), "the other is left to decide")
		require.False(t, s.isHeld())
	})
}

func TestPodThatHasJustGoneDelaysNoOtherMark(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.onCall("patch Pod a", func(ctx context.Context) error { return s.Delete(ctx, &corev1.Pod{ObjectMeta: named("a")}) })
		s.says(wants(2, "a", "b"))
		require.Equal(t, costs{"b": busyCost}, s.costs())
	})
}
