package pacer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func (f *fixture) addPod(name, cost string, slots *temporal.Slots) {
	pod := &corev1.Pod{ObjectMeta: named(name)}
	if cost != "" {
		pod.Annotations = map[string]string{corev1.PodDeletionCost: cost}
	}
	require.NoError(f.t, f.Create(f.t.Context(), pod))
	if slots != nil {
		heartbeat := temporal.Heartbeat{Origin: temporal.Origin{Host: name}, Activity: *slots}
		f.report.Sample.Workers = append(f.report.Sample.Workers, evidence.Worker{Heartbeat: heartbeat, HeartbeatAt: time.Now()})
	}
}

func TestBusyPodsCostMoreToDelete(t *testing.T) {
	cases := []struct {
		pod, before string
		slots       *temporal.Slots
		after       string
	}{
		{"pod-a", "", &temporal.Slots{Used: 1}, busyCost},
		{"pod-b", "", &temporal.Slots{}, ""},
		{"pod-c", busyCost, &temporal.Slots{}, ""},
		{"pod-d", busyCost, nil, busyCost},
		{"pod-e", "7", &temporal.Slots{Used: 1}, "7"},
		{"pod-f", "", nil, ""},
	}
	withPool(t, func(t *testing.T, f *fixture) {
		for _, c := range cases {
			f.addPod(c.pod, c.before, c.slots)
		}
		f.report.Decision.Pods = 2
		f.cooldownAfter(time.Minute)
		require.Equal(t, []string{"pod-a", "pod-c"}, f.patched)
		for _, c := range cases {
			pod := &corev1.Pod{ObjectMeta: named(c.pod)}
			require.NoError(t, f.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
			require.Equal(t, c.after, pod.Annotations[corev1.PodDeletionCost], c.pod)
		}
	})
}

func TestMinimumComesDownOnlyAfterTheCostsAreSet(t *testing.T) {
	withPool(t, func(t *testing.T, f *fixture) {
		f.report.Decision = policy.Decision{Pods: 12, Load: 12}
		f.cooldownAfter(0)
		f.scaleTo(12)
		f.addPod("busy", "", &temporal.Slots{Used: 1})
		f.report.Decision, f.patched = policy.Decision{Pods: 1, Load: 1}, nil

		f.beforePatch = func(o client.Object) error { return map[string]error{"busy": errDown}[o.GetName()] }
		_, err := f.reconcile()
		require.ErrorIs(t, err, errDown)
		require.EqualValues(t, 12, *f.scaledObject().Spec.MinReplicaCount)

		f.beforePatch = func(client.Object) error { return nil }
		f.cooldownAfter(0)
		require.Equal(t, []string{"busy", "orders"}, f.patched)
		require.EqualValues(t, 1, *f.scaledObject().Spec.MinReplicaCount)
	})
}
