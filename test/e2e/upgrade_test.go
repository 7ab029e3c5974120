//go:build e2e

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

var record = flag.String("record", "", "a file to which TestUpgrade writes what the first release has stored")

// TestUpgrade has the first release, from its own chart, run a build that was adopted
// and now drains, a Current one and a ramp. Then today's chart and program take over.
func TestUpgrade(t *testing.T) {
	onlyUnder(t, "test-upgrade")
	first, err := suite.programs.Released(t.Context(), programs.FirstRelease)
	require.NoError(t, err)
	own := ownSite(t, cluster.Options{KEDAWebhooks: true, Manifests: [][]byte{twcCRDs}}, func(ctx context.Context, r *rig.Rig) (rig.Release, error) {
		return r.Install(ctx, first, "neaptide", "--set=sampleInterval=3s")
	})
	w := newWorld(t, setup{site: own, byHand: true})
	service := w.startService()
	serve := func() {
		w.neaptide = w.serveRelease(w.release, "--advertise="+service.address)
		service.replicas.Store(&[]*rig.Neaptide{w.neaptide})
	}
	serve()

	const adopted = "v1"
	w.adoptWith(first.Neaptide, adopted)
	onAdopted := w.waitOn(adopted)
	settings := func(s *spec) {
		s.UnsafeBuildID, s.Scaling.Cooldown, s.Scaling.MinReplicas, s.Sunset.ScaledownDelay = "", seconds(9), 1, seconds(0)
		s.PodReplacement.DisruptionBudget = &v1alpha1.DisruptionBudget{MaxUnavailable: number(1)}
		s.DeploymentLabels = map[string]string{"team": "payments"}
	}
	w.control(v1alpha1.ControlWake, adopted+" 1h")
	draining := w.deploy(image("v2"), settings)
	onDraining := w.waitOn(draining)
	w.create(w.configMap("app", "red"))
	current := w.deploy(image("v3"), readsSetting)
	ramping := w.apply(image("v4"), readsSetting, progressive(step(25, 0), step(50, 5)), noAnalysis, gate(v1alpha1.Gate{WorkflowType: worker.Smoke}))
	w.awaitStep(ramping, 25)
	w.awaitPods(nameOf(draining), 0)
	job := w.startPinned(current, worker.Job, worker.JobInput{Duration: 45 * time.Second})
	w.awaitActivities(job)

	if *record != "" {
		w.recordStored(*record)
	}
	imageless := w.newRollout("imageless", image("v1"), func(s *spec) { s.Template.Spec.Containers[0].Image = "" })
	w.create(imageless)
	w.await("the first release to hold a rollout that today's CRD refuses", func() error {
		return errors.Join(w.Kube.Get(t.Context(), w.key(imageless.Name), imageless), await.Equal(len(imageless.Finalizers), 1))
	})
	require.NoError(t, w.neaptide.Stop())
	before := w.workload()
	require.Len(t, before.Templates, 4)
	require.Len(t, before.Pods, 3)
	w.release, err = installForFastTests(t.Context(), w.Rig)
	require.NoError(t, err)
	serve()
	w.await("today's program to have run", func() error {
		return await.That(w.metrics().Sum("controller_runtime_reconcile_total", `controller="workerrollout"`) > 0, "it has not")
	})
	w.throughout(30*time.Second, "nothing changes, through several cooldowns and cycles of the HPA", func() error {
		require.Equal(t, before, w.workload())
		return errors.Join(w.isCurrent(current)(), w.isRamping(ramping, 25)(), await.Equal(w.rollout().Status.TargetBuildID, ramping))
	})
	assert.Equal(t, 1, w.result(job).Attempt)
	require.NoError(t, w.Kube.Delete(t.Context(), imageless))
	w.awaitGone(imageless)

	w.control(v1alpha1.ControlPromote, ramping)
	w.awaitStep(ramping, 50)
	w.awaitLive(ramping)
	assert.Len(t, w.events("GateStarted"), 1, "the gate that the first release ran still counts")
	assert.Equal(t, before.Templates, w.workload().Templates)
	assert.Equal(t, adopted, w.finish(onAdopted).BuildID)
	assert.Equal(t, draining, w.finish(onDraining).BuildID)

	// Today's program can also change and remove what the first release made.
	w.control(v1alpha1.ControlWake, adopted+" 0s")
	w.apply(deleteAtOnce, func(s *spec) { s.DeploymentLabels, s.PodReplacement.DisruptionBudget = nil, nil })
	w.awaitOnly(ramping)
	assert.NotContains(t, w.deployment(nameOf(ramping)).Labels, "team")
	w.awaitGone(&policyv1.PodDisruptionBudget{ObjectMeta: w.meta(nameOf(ramping))})
	assert.Subset(t, before.Pods, w.workload().Pods)
}

// adoptWith plays temporal-worker-controller with one Current build, and has a program adopt that.
func (w *world) adoptWith(program, build string) {
	objects := w.objectsIn(w.twcManifest(build))
	connection, owner := objects[0], objects[1]
	w.create(connection, owner)
	template, deployment := w.scalerExample("minReplicaCount: 0", "minReplicaCount: 1"), w.twcDeployment(owner, build, 1)
	w.setCurrent(build)
	w.setManager("twc/temporal-system")
	w.setTWCStatus(owner, fmt.Sprintf("{targetVersion: {buildID: %[1]s, status: Current}, currentVersion: {buildID: %[1]s, status: Current}}", build))
	w.twcCopy(template, deployment)

	adopt := exec.CommandContext(w.Context(), program, "adopt", rolloutName, "--apply", "--kubeconfig="+w.Kubeconfig, "-n", w.namespace, "--controller-namespace="+w.namespace)
	output, err := adopt.CombinedOutput()
	require.NoError(w, err, "%s", output)
	w.awaitLive(build)
}

// workload is what an upgrade must leave as it is.
type workload struct {
	// Templates are those of the Deployments, by build ID.
	Templates map[string]corev1.PodTemplateSpec
	// Pods are UIDs, each with its count of restarts.
	Pods map[types.UID]int32
}

func (w *world) workload() workload {
	var deployments appsv1.DeploymentList
	var pods corev1.PodList
	require.NoError(w, errors.Join(w.Kube.List(w.Context(), &deployments, client.InNamespace(w.namespace)), w.Kube.List(w.Context(), &pods, client.InNamespace(w.namespace))))
	found := workload{map[string]corev1.PodTemplateSpec{}, map[types.UID]int32{}}
	for _, d := range deployments.Items {
		found.Templates[d.Annotations[v1alpha1.BuildIDAnnotation]] = d.Spec.Template
	}
	for _, pod := range pods.Items {
		for _, container := range pod.Status.ContainerStatuses {
			found.Pods[pod.UID] += container.RestartCount
		}
	}
	return found
}

// recordStored writes the objects that Neaptide keeps, as the API server has them.
func (w *world) recordStored(path string) {
	var text []byte
	for _, kind := range []schema.GroupVersionKind{
		v1alpha1.GroupVersion.WithKind("WorkerConnection"), v1alpha1.GroupVersion.WithKind("WorkerRollout"),
		appsv1.SchemeGroupVersion.WithKind("ControllerRevision"), appsv1.SchemeGroupVersion.WithKind("Deployment"),
		kedav1alpha1.GroupVersion.WithKind("ScaledObject"), policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"),
	} {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind)
		require.NoError(w, w.Kube.List(w.Context(), &list, client.InNamespace(w.namespace)))
		for _, item := range list.Items {
			item.SetManagedFields(nil)
			document, err := yaml.Marshal(item.Object)
			require.NoError(w, err)
			text = fmt.Appendf(text, "---\n%s", document)
		}
	}
	require.NoError(w, os.WriteFile(path, text, 0o644))
}
