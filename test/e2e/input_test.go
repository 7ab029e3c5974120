//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func number(n int32) *intstr.IntOrString { return new(intstr.FromInt32(n)) }

func TestImpossibleSpecsAreRefusedAtApply(t *testing.T) {
	w := newWorld(t, setup{byHand: true})
	const template = `template: {spec: {containers: [{name: worker, image: worker}]}}`
	const base = "temporal: {connection: temporal}, " + template
	const hooked = "temporal: {connection: temporal}, template: {spec: {containers: [{name: a, image: a}, {name: b, image: b, lifecycle: {preStop: {sleep: {seconds: 1}}}}]}}"
	create := func(name, spec string) error {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(`{apiVersion: neaptide.dev/v1alpha1, kind: WorkerRollout, spec: {`+spec+`}}`), object))
		object.SetNamespace(w.namespace)
		object.SetName(name)
		return w.Kube.Create(t.Context(), object, client.DryRunAll)
	}
	require.NoError(t, create("least", base))
	require.NoError(t, create("hooked", hooked+", sidecar: {enabled: false}"))
	require.NoError(t, create("with.dot", "temporal: {connection: temporal, deploymentName: named}, "+template))
	require.NoError(t, create("empties", base+`, unsafeBuildID: "", taskQueues: [], ignoredTaskQueues: [], sunset: {deleteDelay: 0s}`))
	require.ErrorContains(t, create("with.dot", base), "set spec.temporal.deploymentName")

	for spec, want := range map[string]string{
		base + ", scaling: {minCount: 11}":                                                             "spec.scaling.minCount",
		base + ", scaling: {minReplicas: 3, maxReplicas: 2}":                                           "spec.scaling.minReplicas",
		base + ", scaling: {cooldown: 4s}":                                                             "spec.scaling.cooldown",
		base + ", sunset: {deleteDelay: 7d}":                                                           "such as 30s, 5m or 24h",
		base + ", sunset: {deleteDelay: 99999999999h}":                                                 "spec.sunset.deleteDelay",
		base + `, unsafeBuildID: 'a"b'`:                                                                "no double quote or backslash",
		base + `, unsafeBuildID: 'a\b'`:                                                                "no double quote or backslash",
		base + ", sidecar: {enabled: true, drainTimeout: 1s}":                                          "spec.sidecar.drainTimeout",
		hooked + ", sidecar: {enabled: true}":                                                          "lifecycle.preStop",
		base + ", unsafeBuildID: __x":                                                                  "spec.unsafeBuildID",
		base + `, taskQueues: [" jobs"]`:                                                               "spec.taskQueues[0]",
		base + ", rollout: {strategy: Progressive}":                                                    "needs at least one entry in steps",
		base + ", rollout: {steps: [{rampPercentage: 50}, {rampPercentage: 10}]}":                      "above the one before",
		base + ", rollout: {steps: [{rampPercentage: 100}]}":                                           "rampPercentage",
		base + ", rollout: {gate: {workflowType: Smoke, encoding: binary/plain}}":                      "needs inputFrom",
		base + ", podReplacement: {maxSurge: 0, maxUnavailable: 0%}":                                   "must not both be 0",
		base + ", podReplacement: {maxSurge: many}":                                                    "spec.podReplacement.maxSurge",
		base + ", pools: [{name: a, " + template + "}]":                                                "either template or pools",
		"temporal: {connection: temporal}":                                                             "either template or pools",
		"temporal: {connection: temporal}, template: {}":                                               "at least one container",
		"temporal: {connection: temporal, deploymentName: a.b}, " + template:                           "spec.temporal.deploymentName",
		"temporal: {connection: t}, pools: [{name: a, " + template + "}, {name: b, " + template + "}]": "must list its taskQueues",
	} {
		assert.ErrorContains(t, create("orders", spec), want, spec)
	}

	w.write(image("v1"))
	reached := w.rollout()
	reached.Status.Versions = []v1alpha1.VersionStatus{{BuildID: "v1", Status: "Current"}}
	require.NoError(t, w.Kube.Status().Update(t.Context(), reached))
	for field, change := range map[string]edit{
		"spec.temporal.namespace": func(s *spec) { s.Temporal.Namespace = "other" },
		"deploymentName":          func(s *spec) { s.Temporal.DeploymentName = "other" },
	} {
		r := w.rollout()
		change(&r.Spec)
		assert.ErrorContains(t, w.Kube.Update(t.Context(), r), field)
	}
	connection := w.connection()
	connection.Spec.Address = "https://temporal:7233"
	assert.ErrorContains(t, w.Kube.Create(t.Context(), connection), "must be host:port")
}

// This test has a cluster of its own, so its Neaptide watches all namespaces.
func TestMissingPartsAreNamedAndHeal(t *testing.T) {
	inTurn(t, 0)
	own := ownSite(t, cluster.Options{WithoutKEDA: true}, installForFastTests)
	w := buildWorld(t, setup{site: own, byHand: true})
	w.neaptide = w.serveRelease(w.release)
	late := w.namespace + "-late"
	v1 := w.apply(image("v1"), func(s *spec) { s.Temporal.Namespace = late })

	assert.Contains(t, w.awaitReason("ConnectionNotFound"), `"temporal"`)
	w.create(w.connection())
	assert.Contains(t, w.awaitReason("KEDANotInstalled"), "Install KEDA")
	require.NoError(t, w.StartKEDA(t.Context()))
	assert.Contains(t, w.awaitReason("TemporalNamespaceNotFound"), late)
	temporal, err := w.TemporalClient(t.Context(), w.server, late)
	require.NoError(t, err)
	defer temporal.Close()
	w.awaitReason("Live")
	w.awaitPods(nameOf(v1), 0)

	require.NoError(t, w.KEDAOperator.Stop())
	w.apply(image("v2"))
	w.await("advice, once the wait is unusual", func() error {
		message := w.awaitReason("WaitingForKEDA")
		return await.That(strings.Contains(message, "operator"), "%s", message)
	})
	require.NoError(t, w.KEDAOperator.Restart(t.Context()))
	w.awaitReason("Live")
}

func TestUnusualNamesWork(t *testing.T) {
	w := newWorld(t, setup{})
	const build = `Rel 1.2:'$(HOME)'%é`
	r := w.newRollout(strings.Repeat("long-name.", 24)+"x", image("v1", `--queues=it's`), deleteAtOnce, func(s *spec) {
		s.Temporal.DeploymentName, s.UnsafeBuildID, s.TaskQueues = `o'neill/orders`, build, []string{`it's`}
		s.Template.Spec.Containers[0].Image = "registry.example.com:5000/Team/worker:V1_RC@sha256:" + strings.Repeat("ab", 32)
	})
	w.create(r)
	status := func() v1alpha1.WorkerRolloutStatus {
		require.NoError(t, w.Kube.Get(t.Context(), client.ObjectKeyFromObject(r), r))
		return r.Status
	}
	w.await("the build to be Current", func() error { return await.Equal(status().CurrentBuildID, build) })
	name := status().Versions[0].Pools[0].Deployment
	w.awaitPods(name, 0)

	// Both the list of heartbeats and the count of pinned workflows must find it under these names.
	waiting := w.startOn(`it's`, worker.Wait)
	busy := w.startOn(`it's`, worker.Job, worker.JobInput{Duration: 15 * time.Second})
	w.awaitScalerReason(name, "BusyPods")
	assert.Equal(t, build, w.result(busy).BuildID)
	require.NoError(t, w.Kube.Delete(t.Context(), r))
	w.await("the deletion to wait for the workflow", func() error {
		message := meta.FindStatusCondition(status().Conditions, v1alpha1.ConditionReady).Message
		return await.That(strings.Contains(message, "open pinned workflows (1)"), "%s", message)
	})
	assert.Equal(t, build, w.finish(waiting).BuildID)
}

func TestTemplateThatKubernetesRefusesStalls(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1"))
	w.apply(image("v2"), func(s *spec) { s.Template.Spec.RestartPolicy = corev1.RestartPolicyNever })
	assert.Contains(t, w.awaitStalled("InvalidSpec"), "restartPolicy")
	assert.Equal(t, v1, w.deploy(image("v1")))
	w.awaitOnly(v1)
}

func TestSecondRolloutOfOneDeploymentIsRefused(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1"))
	second := w.newRollout("second", image("other"), func(s *spec) { s.Temporal.DeploymentName = w.deploymentName() })
	w.create(second)
	w.await("the refusal", func() error {
		require.NoError(t, w.Kube.Get(t.Context(), client.ObjectKeyFromObject(second), second))
		stalled := meta.FindStatusCondition(second.Status.Conditions, v1alpha1.ConditionStalled)
		return await.That(stalled != nil && stalled.Reason == "DeploymentNameTaken" && strings.Contains(stalled.Message, w.deploymentName()), "%v", stalled)
	})
	require.NoError(t, w.Kube.Delete(t.Context(), second))
	require.NoError(t, w.hasOnly(v1))
	require.NoError(t, w.isCurrent(v1)())
}
