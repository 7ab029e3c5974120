//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// command is the program as a person would run it for this namespace.
func (w *world) command(args ...string) *exec.Cmd {
	if args[0] != "convert" {
		args = append([]string{args[0], "--kubeconfig=" + w.Kubeconfig, "-n", w.namespace}, args[1:]...)
	}
	return exec.CommandContext(w.Context(), suite.programs.Neaptide, args...)
}

// mustRun returns the standard output.
func (w *world) mustRun(args ...string) string {
	w.Helper()
	out, err := w.command(args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		w.Fatalf("%v: %v\n%s%s", args, err, out, exit.Stderr)
	}
	require.NoError(w, err)
	return string(out)
}

// mustFail returns both outputs, with their lines joined.
func (w *world) mustFail(want string, args ...string) string {
	w.Helper()
	out, err := w.command(args...).CombinedOutput()
	text := strings.Join(strings.Fields(string(out)), " ")
	require.Error(w, err, text)
	require.Contains(w, text, want)
	return text
}

func TestSteeringFromTheCommandLine(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	w.mustFail("neaptide status -A", "wait", rolloutName)
	w.write(image("v1"))
	assert.Contains(t, w.mustRun("wait", rolloutName), "is Current")
	w.mustFail("already Current", "abort", rolloutName)

	// The status still says Ready, but of the spec before.
	w.neaptide.Kill()
	w.write(image("v2"), progressive(step(10, 0), step(50, 3600)))
	w.mustFail("has not seen the latest spec", "wait", rolloutName, "--timeout=2s")
	w.mustFail("--build", "pause", rolloutName)
	require.NoError(t, w.neaptide.Restart(t.Context()))
	v2 := w.apply()
	w.awaitStep(v2, 10)
	assert.True(t, containsAll(w.mustRun("status"), "10% of traffic, the target", "90% of traffic", "step 1 of 2, waits for a promote", "neaptide promote"))

	w.mustFail("the target is", "promote", rolloutName, "--build=other")
	w.mustFail("has not failed", "retry", rolloutName)
	assert.Contains(t, w.mustRun("promote", "workerrollout/"+rolloutName), v2)
	w.awaitStep(v2, 50)
	w.mustRun("pause", rolloutName)
	w.awaitReason("Paused")
	w.mustRun("resume", rolloutName)
	w.awaitReason("Ramping")

	failed := make(chan []byte)
	go func() { out, _ := w.command("wait", rolloutName).CombinedOutput(); failed <- out }()
	w.mustRun("abort", rolloutName)
	assert.Contains(t, string(<-failed), "the rollout failed (Aborted)")
	w.mustFail("neaptide retry", "wait", rolloutName)
	w.mustRun("retry", rolloutName)
	w.mustRun("promote", rolloutName, "--full")
	w.mustRun("wait", rolloutName, "--timeout="+patience.String())

	var shown v1alpha1.WorkerRollout
	require.NoError(t, json.Unmarshal([]byte(w.mustRun("status", rolloutName, "-o", "json")), &shown))
	assert.Equal(t, v2, shown.Status.CurrentBuildID)
	// Completion gives up after a few seconds, which a busy machine can take.
	w.await("the builds as completions", func() error {
		completions, err := exec.CommandContext(t.Context(), suite.programs.Neaptide, "__complete", "wake", "--kubeconfig="+w.Kubeconfig, "-n", w.namespace, rolloutName, "").Output()
		return await.That(err == nil && strings.Contains(string(completions), v2+"\tCurrent"), "%v: %s", err, completions)
	})
}

func TestWakeServesAQueryToADrainedBuild(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	v1 := w.deploy(image("v1"))
	closed := w.waitOn(v1)
	w.finish(closed)
	w.deploy(image("v2"))
	w.await("v1 to drain", func() error { return await.Equal(w.version(v1).Status, "Drained") })
	w.awaitPods(nameOf(v1), 0)

	watch := w.command("status", rolloutName, "--watch")
	lines, err := watch.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, watch.Start())
	defer func() { _ = watch.Process.Kill(); _ = watch.Wait() }()
	defer time.AfterFunc(patience, func() { _ = lines.Close() }).Stop()

	w.mustFail("Choose one of", "wake", rolloutName, "v0")
	w.mustRun("wake", rolloutName, v1, "--for=1h")
	for scanner := bufio.NewScanner(lines); !strings.Contains(scanner.Text(), "woken on request"); {
		require.True(t, scanner.Scan(), "status --watch never showed the wake")
	}
	w.apply(deleteAtOnce)
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.throughout(20*time.Second, "it outlasts its cooldown, its deletion and a restart", w.hasReplicas(nameOf(v1), 1))
	answer, err := w.temporal.QueryWorkflow(t.Context(), closed.GetID(), "", worker.BuildQuery)
	require.NoError(t, err)
	var build string
	require.NoError(t, answer.Get(&build))
	assert.Equal(t, v1, build)

	w.mustRun("wake", rolloutName, v1, "--for=0")
	w.await("v1 to go", func() error { return await.Equal(w.version(v1).BuildID, "") })
}

func TestDoctor(t *testing.T) {
	w := newWorld(t, setup{})
	w.deploy(image("v1"))
	w.await("the connection to describe the server", func() error {
		c := w.connection()
		return errors.Join(w.Kube.Get(t.Context(), w.key(c.Name), c), await.That(c.Status.Server.WorkerHeartbeats != nil, "it does not"))
	})
	report := w.mustRun("doctor")
	assert.True(t, containsAll(report, "metrics API answers", "It answers from here", "Temporal 1.", "CRD is of 2.18 or later"), report)

	w.handWritten("worker", w.neaptide.GRPC, func(so *kedav1alpha1.ScaledObject) {
		so.Spec.Triggers[0].Metadata["minCount"], so.Spec.CooldownPeriod = "3", new(int32(3))
		so.Spec.Fallback = &kedav1alpha1.Fallback{FailureThreshold: 3, Replicas: 1}
	}, "--no-poll")
	report = w.mustFail("problems found", "doctor")
	assert.True(t, containsAll(report, "minReplicaCount to 3", "Remove spec.fallback", "cooldownPeriod to 6"), report)
}

func TestAConvertedScaledObjectWakesAnUnversionedWorker(t *testing.T) {
	w := newWorld(t, setup{})
	deployment := rig.Deployment(w.namespace, "worker", rig.Version{Address: w.server.Address, TemporalNamespace: w.namespace}, "--heartbeat=1s", "--sessions")
	deployment.Spec.Replicas = new(int32(0))
	w.create(deployment)
	convert := w.command("convert", "--strict", "--scaler-address", w.neaptide.GRPC)
	convert.Stdin = strings.NewReader(fmt.Sprintf(`apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  triggers:
    - {type: temporal, metadata: {endpoint: %q, namespaceFromEnv: TEMPORAL_NAMESPACE, taskQueue: jobs, enableTLS: "true"}}
`, w.address))
	converted, err := convert.Output()
	require.NoError(t, err)
	w.create(w.objectsIn(string(converted))[0])
	w.result(w.job(worker.JobInput{}))

	if !oldServer() {
		w.await("doctor to name the SDK and its sessions", func() error {
			report := strings.Join(strings.Fields(w.mustRun("doctor")), " ")
			return await.That(containsAll(report, "Its settings are sound", "Go SDK 1.", "Go sessions") && !strings.Contains(report, "tuner"), "%s", report)
		})
	}
}

func TestDoctorFindsWorkThatNoTriggerCounts(t *testing.T) {
	w := newWorld(t, setup{})
	w.handWritten("unregistered", w.neaptide.GRPC, func(*kedav1alpha1.ScaledObject) {}, "--no-poll")
	w.handWritten("no-keys", w.neaptide.GRPC, func(so *kedav1alpha1.ScaledObject) {
		so.Spec.Triggers[0].Metadata = map[string]string{"scalerAddress": w.neaptide.GRPC}
	}, "--no-poll")
	w.handWritten("no-variable", w.neaptide.GRPC, func(so *kedav1alpha1.ScaledObject) {
		so.Spec.Triggers[0].Metadata["workerDeploymentBuildIdFromEnv"] = "BUILD"
		so.Spec.Triggers[0].AuthenticationRef = &kedav1alpha1.AuthenticationRef{Name: "cloud"}
	}, "--no-poll")
	for _, object := range w.objectsIn(fmt.Sprintf(`apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: cloud}
spec: {env: [{parameter: apiKey, name: KEY}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: batch, annotations: {autoscaling.keda.sh/paused: "true"}}
spec:
  jobTargetRef: {template: {spec: {containers: [{name: worker, image: worker}]}}}
  triggers: [{type: external, metadata: {scalerAddress: %q}}]
`, w.neaptide.GRPC)) {
		w.create(object)
	}
	w.job(worker.JobInput{})
	w.await("doctor to find each fault", func() error {
		report := w.mustFail("problems found", "doctor")
		return await.That(containsAll(report, "no worker has ever registered", "/no-keys: The scaler refuses", `variable "BUILD"`,
			"Temporal is called without them", "Jobs cannot be scaled in"), "%s", report)
	})
}
