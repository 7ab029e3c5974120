package rollout

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// firstRelease returns the objects of one type that release 858a0fa had stored in
// mid-ramp. "make test-upgrade ARGS=-record=FILE" wrote them. Never edit the file.
func firstRelease[O client.Object](t *testing.T) (objects []O) {
	text, err := os.ReadFile("testdata/858a0fa.yaml")
	require.NoError(t, err)
	decoder := serializer.NewCodecFactory(newFixture(t).cluster.Scheme(), serializer.EnableStrict).UniversalDeserializer()
	for _, document := range strings.Split(string(text), "---\n")[1:] {
		decoded, _, err := decoder.Decode([]byte(document), nil, nil)
		require.NoError(t, err, "every field must still be known")
		if o, ok := decoded.(O); ok {
			objects = append(objects, o)
		}
	}
	require.NotEmpty(t, objects)
	return objects
}

func TestBuildsOfTheFirstReleaseAreReadWhole(t *testing.T) {
	p := &pass{rollout: firstRelease[*v1alpha1.WorkerRollout](t)[0], connection: firstRelease[*v1alpha1.WorkerConnection](t)[0], Reconciler: &Reconciler{}}
	deployments := map[string]*appsv1.Deployment{}
	for _, d := range firstRelease[*appsv1.Deployment](t) {
		deployments[d.Annotations[v1alpha1.BuildIDAnnotation]] = d
	}
	for _, stored := range firstRelease[*appsv1.ControllerRevision](t) {
		b, err := p.decodeBuild(stored)
		require.NoError(t, err)
		written := NewRevision(p.rollout, b.id, b.pools, stored.Revision, b.progress)
		require.JSONEq(t, string(stored.Data.Raw), string(written.Data.Raw))
		require.JSONEq(t, stored.Annotations[progressAnnotation], written.Annotations[progressAnnotation])
		require.Equal(t, stored.Name, written.Name)

		live := deployments[b.id]
		b.objects = map[string]*objects{b.pools[0].Name: {deployment: live}}
		require.False(t, render.TemplateChanged(live, p.renderer(b, b.pools[0], plan.PoolDecision{}).Deployment()), "the pods of %s would restart", b.id)
		if adopted := b.id == "v1"; !adopted {
			require.Equal(t, b.id, render.BuildID(b.pools))
		}
	}
}
