package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func poolOf(name, image string) v1alpha1.Pool {
	return v1alpha1.Pool{Name: name, Template: corev1.PodTemplateSpec{
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "worker", Image: image}}},
	}}
}

// A change here would give the same template two build IDs in clusters that run different releases.
func TestBuildIDsArePinned(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("0123456789abcdef", 4)
	for image, want := range map[string]string{
		"example.com/orders:v1.2":          "v1.2-e7271b0a",
		"example.com:5000/orders":          "orders-b2b4e1e2",
		"example.com:5000/orders:RC_1":     "RC_1-4c80fc20",
		"example.com/orders" + digest:      "0123456789ab-385e0688",
		"example.com/orders:v1.2" + digest: "v1.2-a240b400",
	} {
		require.Equal(t, want, BuildID([]v1alpha1.Pool{poolOf("default", image)}), image)
	}
	require.Equal(t, "v1-179d6413", BuildID([]v1alpha1.Pool{poolOf("a", "example.com/a:v1"), poolOf("b", "example.com/b:v2")}))
	require.Equal(t, "orders-v1-2-e2fc3925", ObjectName("orders", "v1.2", "default"))
}

func TestOnlyTemplatesChangeABuildID(t *testing.T) {
	pool := poolOf("any-name", "example.com/orders:v1")
	plain := v1alpha1.WorkerRolloutSpec{Template: &pool.Template}
	tuned := v1alpha1.WorkerRolloutSpec{
		Pools: []v1alpha1.Pool{pool}, DeploymentLabels: map[string]string{"team": "shop"},
		Scaling:        v1alpha1.Scaling{MinCount: 3, MaxReplicas: 50},
		Rollout:        v1alpha1.Rollout{Strategy: v1alpha1.Manual},
		PodReplacement: v1alpha1.PodReplacement{MinReadySeconds: 9},
	}
	tuned.Pools[0].TaskQueues = []string{"jobs"}
	require.Equal(t, BuildID(plain.ResolvedPools()), BuildID(tuned.ResolvedPools()))

	tuned.Pools[0].Template.Annotations = map[string]string{"config": "2"}
	require.NotEqual(t, BuildID(plain.ResolvedPools()), BuildID(tuned.ResolvedPools()))
}

func TestAnyImageGivesAValidBuildID(t *testing.T) {
	image := rapid.StringMatching(`(example\.com(:5000)?/)?[a-z]{1,80}(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127})?(@sha256:[0-9a-f]{64})?`)
	rapid.Check(t, func(t *rapid.T) {
		a := image.Draw(t, "image")
		id := BuildID([]v1alpha1.Pool{poolOf("default", a)})
		require.Empty(t, validation.IsValidLabelValue(id))
		require.NotEqual(t, id, BuildID([]v1alpha1.Pool{poolOf("default", "other."+a)}))
	})
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rollout := rapid.StringMatching(`[a-z0-9]{1,60}([.-][a-z0-9]{1,60}){0,3}`).Draw(t, "rollout")
		buildID := rapid.OneOf(rapid.StringN(1, 120, -1), rapid.StringMatching(`[A-Za-z0-9_./:-]{1,120}`)).Draw(t, "buildID")
		pool := rapid.SampledFrom([]string{"default", "gpu", strings.Repeat("p", 24)}).Draw(t, "pool")

		names, labels := map[string]bool{}, map[string]bool{}
		for _, ending := range []string{"a", "A", ".a", "-a", "/a"} {
			name, label := ObjectName(rollout, buildID+ending, pool), LabelValue(buildID+ending)
			require.Empty(t, validation.IsDNS1123Label(name), name)
			require.LessOrEqual(t, len(name), 54, "KEDA's limit")
			require.Empty(t, validation.IsValidLabelValue(label), label)
			names[name], labels[label] = true, true
		}
		names[ObjectName(rollout+"x", buildID+"a", pool)], names[ObjectName(rollout, buildID+"a", "other")] = true, true
		require.Len(t, names, 7)
		require.Len(t, labels, 5)
		require.Empty(t, validation.IsDNS1123Label(RevisionName(rollout, []byte(buildID))))
	})
}
