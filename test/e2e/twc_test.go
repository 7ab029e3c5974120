//go:build e2e

package e2e

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// In these tests the test itself plays temporal-worker-controller.
//
//go:embed testdata/twc-crds.yaml
var twcCRDs []byte

// objectsIn returns a manifest's objects, placed in the test's namespace.
func (w *world) objectsIn(manifest string) (objects []*unstructured.Unstructured) {
	w.Helper()
	for document := range strings.SplitSeq(strings.TrimPrefix(manifest, "---\n"), "\n---\n") {
		object := &unstructured.Unstructured{}
		require.NoError(w, yaml.UnmarshalStrict([]byte(document), object))
		object.SetNamespace(w.namespace)
		objects = append(objects, object)
	}
	return objects
}

func (w *world) example(name string) string {
	text, err := os.ReadFile(filepath.Join(suite.programs.Root, "examples", name))
	require.NoError(w, err)
	return string(text)
}

func (w *world) twcManifest(tag string) string {
	return fmt.Sprintf(`apiVersion: temporal.io/v1alpha1
kind: Connection
metadata: {name: old, finalizers: [temporal.io/delete-protection]}
spec: {hostPort: %q}
---
apiVersion: temporal.io/v1alpha1
kind: WorkerDeployment
metadata: {name: orders, finalizers: [temporal.io/delete-protection]}
spec:
  workerOptions: {connectionRef: {name: old}, temporalNamespace: %s}
  rollout: {strategy: AllAtOnce}
  sunset: {}
  template: {spec: {containers: [{name: worker, image: "example.com/worker:%s", args: [--heartbeat=1s], ports: [{containerPort: 80}]}]}}
`, w.address, w.namespace, tag)
}

func controlledBy(owner *unstructured.Unstructured) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
}

// twcDeployment creates a build's Deployment, and waits until it polls.
func (w *world) twcDeployment(owner *unstructured.Unstructured, build string, replicas int32) *appsv1.Deployment {
	version := rig.Version{Address: w.address, TemporalNamespace: w.namespace, DeploymentName: w.deploymentName(), BuildID: build}
	d := rig.Deployment(w.namespace, rolloutName+"-"+build, version, "--heartbeat=1s")
	labels := map[string]string{"temporal.io/deployment-name": rolloutName, "temporal.io/build-id": build}
	d.Labels, d.Spec.Selector.MatchLabels, d.Spec.Template.Labels = labels, labels, labels
	d.OwnerReferences, d.Spec.Replicas = controlledBy(owner), &replicas
	require.NoError(w, yaml.Unmarshal([]byte("[{containerPort: 80}]"), &d.Spec.Template.Spec.Containers[0].Ports))
	w.create(d)
	w.await(build+" to poll", w.hasPollers(build, "jobs", int(replicas)))
	return d
}

func (w *world) setTWCStatus(owner *unstructured.Unstructured, status string) {
	body, err := yaml.YAMLToJSON([]byte("status: " + status))
	require.NoError(w, err)
	require.NoError(w, w.Kube.Patch(w.Context(), owner, client.RawPatch(types.MergePatchType, body)))
}

// twcCopy creates a template's ScaledObject for one Deployment, with short timings.
func (w *world) twcCopy(template *unstructured.Unstructured, d *appsv1.Deployment) {
	var parts struct {
		Spec struct{ Template kedav1alpha1.ScaledObject }
	}
	text, err := template.MarshalJSON()
	require.NoError(w, err)
	require.NoError(w, json.Unmarshal(text, &parts))
	so := &parts.Spec.Template
	so.ObjectMeta = metav1.ObjectMeta{Namespace: w.namespace, Name: "copy-" + d.Name, Labels: d.Labels, OwnerReferences: controlledBy(template)}
	so.Spec.ScaleTargetRef.Name, so.Spec.PollingInterval, so.Spec.CooldownPeriod = d.Name, new(int32(2)), new(int32(6))
	w.create(so)
}

// scalerExample applies the shipped example, and returns its WorkerResourceTemplate.
func (w *world) scalerExample(replacements ...string) *unstructured.Unstructured {
	replacements = append(replacements, "temporal-frontend.temporal:7233", w.address, "neaptide.keda:9090", w.neaptide.GRPC)
	objects := w.objectsIn(strings.NewReplacer(replacements...).Replace(w.example("temporal-worker-controller.yaml")))
	w.create(objects[0], objects[1])
	return objects[1]
}

func TestScalerFollowsTheControllersTarget(t *testing.T) {
	w := newWorld(t, setup{minutes: 1, byHand: true})
	w.neaptide = w.serve("--scaler-only")
	owner := w.objectsIn(w.twcManifest("v2"))[1]
	w.create(owner)
	template := w.scalerExample("connection: orders-temporal", "connection: orders-temporal\n            taskQueue: jobs")
	v1 := w.twcDeployment(owner, "v1", 1)
	w.setCurrent("v1")
	v2 := w.twcDeployment(owner, "v2", 1)
	w.setTWCStatus(owner, "{targetVersion: {buildID: v2}, currentVersion: {buildID: v1}}")
	w.twcCopy(template, v1)
	w.twcCopy(template, v2)
	w.awaitPods(v1.Name, 0)
	w.throughout(10*time.Second, "the target keeps its pod", w.hasReplicas(v2.Name, 1))

	w.setCurrent("v2")
	w.setTWCStatus(owner, "{currentVersion: {buildID: v2}, deprecatedVersions: [{buildID: v1}]}")
	w.awaitPods(v2.Name, 0)

	// Temporal alone could not tell that an old build is the target again.
	w.setTWCStatus(owner, "{targetVersion: {buildID: v1}, deprecatedVersions: []}")
	w.awaitPods(v1.Name, 1)
	w.throughout(10*time.Second, "the old build keeps its pod", w.hasReplicas(v1.Name, 1))
	w.setCurrent("v1")
	w.awaitPods(v1.Name, 0)
	assert.Equal(t, "v1", w.result(w.job(worker.JobInput{})).BuildID)
	assert.Equal(t, []int32{1, 0}, w.history.sizes(v2.Name))
}

func TestExamplesAndConvertedSamplesAreAccepted(t *testing.T) {
	w := newWorld(t, setup{byHand: true})
	examples, err := filepath.Glob(filepath.Join(suite.programs.Root, "examples", "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, examples)
	for _, path := range examples {
		for _, object := range w.objectsIn(w.example(filepath.Base(path))) {
			assert.NoError(t, w.Kube.Create(t.Context(), object, client.FieldValidation("Strict")), path)
		}
	}
	for _, object := range w.objectsIn(w.mustRun("convert", filepath.Join(suite.programs.Root, "internal/cli/convert/testdata"))) {
		object.SetName("converted-" + object.GetName())
		assert.NoError(t, w.Kube.Create(t.Context(), object, client.FieldValidation("Strict")), object.GetName())
	}
}
