package view

import (
	"errors"
	"os"
	"testing"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// loadScaled reads a case, which has a rollout unless the ScaledObject is a user's own.
func loadScaled(t *testing.T, name string) (Scaled, *v1alpha1.WorkerRollout) {
	var objects struct {
		Rollout      *v1alpha1.WorkerRollout
		ScaledObject kedav1alpha1.ScaledObject
		Deployment   *appsv1.Deployment
		HPA          *autoscalingv2.HorizontalPodAutoscaler
	}
	text, err := os.ReadFile("testdata/explain/" + name + ".yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(text, &objects))
	return Scaled{ScaledObject: &stored.ScaledObject{ScaledObject: objects.ScaledObject}, Deployment: objects.Deployment, HPA: objects.HPA}, objects.Rollout
}

func TestExplanations(t *testing.T) {
	for _, name := range []string{"cap", "sleepless", "keda-is-down"} {
		s, r := loadScaled(t, name)
		got := Terminal{Width: 80}.ExplainScaledObject(now, s)
		if r != nil {
			got = Terminal{Width: 80}.ExplainRollout(now, &stored.WorkerRollout{WorkerRollout: *r}, map[string]Scaled{s.ScaledObject.Name: s})
		}
		requireGolden(t, "testdata/explain/"+name+".golden", got)
	}
}

func TestExplanationSaysWhatItMayNotRead(t *testing.T) {
	s, r := loadScaled(t, "cap")
	got := Terminal{Width: 200}.ExplainRollout(now, &stored.WorkerRollout{WorkerRollout: *r}, map[string]Scaled{s.ScaledObject.Name: {Unread: []error{errors.New("forbidden\x1b[2J")}}})
	require.Contains(t, got, "has 7 of 7 pods ready: it has or just had work\n  Unknown  forbidden [2J\n")
}
