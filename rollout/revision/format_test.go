package revision

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/rollout/workload"
)

// Clusters hold revisions in this form. Never edit the file.
func TestStoredRevisionKeepsItsFormat(t *testing.T) {
	golden, err := os.ReadFile("testdata/revision.json")
	require.NoError(t, err)
	o := revisionOf("v1", 1, plan.Progress{})
	require.JSONEq(t, string(golden), string(o.Data.Raw))

	o.Data.Raw, o.Annotations[inventoryAnnotation] = golden, `[{"kind":"Deployment","name":"orders-v1","pool":"default"}]`
	read, _ := decode(o)
	require.Zero(t, read.Damage)
	require.Equal(t, newRollout("v1").Spec.ResolvedPools(), read.Pools)
	require.Equal(t, []workload.Entry{{Kind: "Deployment", Name: "orders-v1", Pool: "default"}}, read.Inventory)
}

func TestDamagedRevisionSaysHowToMendIt(t *testing.T) {
	for name, c := range map[string]struct {
		text, replacement, progress, advice string
		whole                               bool
	}{
		"a later format":    {text: `"format":1`, replacement: `"format":2`, advice: "Upgrade Neaptide", whole: true},
		"a bad duration":    {text: `"5m0s"`, replacement: `"soon"`, advice: "Delete it", whole: true},
		"a pool is partial": {text: `"scaling"`, replacement: `"other"`, advice: "Delete it", whole: true},
		"bad progress":      {progress: "{", advice: "Undo the edit"},
	} {
		o := revisionOf("v1", 1, plan.Progress{})
		o.Data.Raw, o.Annotations[progressAnnotation] = bytes.Replace(o.Data.Raw, []byte(c.text), []byte(c.replacement), 1), c.progress
		read, _ := decode(o)
		require.Equal(t, "v1", read.BuildID, name)
		require.Contains(t, read.Damage.Message, c.advice, name)
		require.Equal(t, c.whole, read.Damage.Whole, name)
		require.Equal(t, c.whole, read.Pools == nil, name)
	}
}

// firstRelease returns the objects of one type that release 858a0fa had stored in
// mid-ramp. "make test-upgrade ARGS=-record=FILE" wrote them. Never edit the file.
func firstRelease[O client.Object](t *testing.T) (objects []O) {
	text, err := os.ReadFile("testdata/858a0fa.yaml")
	require.NoError(t, err)
	scheme, add := runtime.NewScheme(), runtime.NewSchemeBuilder(appsv1.AddToScheme, policyv1.AddToScheme, kedav1alpha1.AddToScheme, v1alpha1.AddToScheme)
	require.NoError(t, add.AddToScheme(scheme))
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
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
	rollout := firstRelease[*v1alpha1.WorkerRollout](t)[0]
	phases := map[string]plan.Phase{"v1": plan.Preparing, "v2-0b718f85": plan.Preparing, "v3-1f0b563d": plan.Promoted, "v4-5cfe06dd": plan.Ramping}
	for _, o := range firstRelease[*appsv1.ControllerRevision](t) {
		read, _ := decode(o)
		require.Zero(t, read.Damage)
		written := New(rollout, read.BuildID, read.Pools, read.Number, read.Progress)
		require.Equal(t, o.Name, written.Name)
		require.JSONEq(t, string(o.Data.Raw), string(written.Data.Raw))
		withPhase := strings.Replace(o.Annotations[progressAnnotation], `"attempt":{`, fmt.Sprintf(`"attempt":{"phase":%q,`, phases[read.BuildID]), 1)
		require.JSONEq(t, withPhase, written.Annotations[progressAnnotation])
		if adopted := read.BuildID == "v1"; !adopted {
			require.Equal(t, read.BuildID, render.BuildID(read.Pools))
		}
	}
}
