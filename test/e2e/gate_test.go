//go:build e2e

package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func gate(g v1alpha1.Gate) edit { return func(s *spec) { s.Rollout.Gate = &g } }

// gateResult returns what the first run of the gate saw.
func (w *world) gateResult() (result worker.SmokeResult) {
	w.Helper()
	_, id, _ := strings.Cut(w.awaitEvent("GateStarted"), " as workflow ")
	require.NoError(w, w.temporal.GetWorkflow(w.Context(), id, "").Get(w.Context(), &result))
	return result
}

func TestBadBuildsStallWithTheirOwnReason(t *testing.T) {
	w := newWorld(t, setup{minutes: 3})
	v1 := w.deploy(image("v1"), minReplicas(1))
	pods := w.podNames(nameOf(v1))
	deadline := func(n int) edit { return func(s *spec) { s.Rollout.ProgressDeadline = seconds(n) } }
	noGate := func(s *spec) { s.Rollout.Gate = nil }

	for reason, edits := range map[string][]edit{
		"GateFailed":   {image("gate", "--fail-gate"), deadline(600), gate(v1alpha1.Gate{WorkflowType: worker.Smoke, Retries: 1})},
		"GateTimedOut": {image("slow"), deadline(600), gate(v1alpha1.Gate{WorkflowType: worker.Wait, Timeout: seconds(2)})},
		"PodsCrashing": {image("crash", "--crash"), deadline(15), noGate},
		"NoPollers":    {image("deaf", "--no-poll"), deadline(15), noGate},
	} {
		build := w.apply(edits...)
		assert.Contains(t, w.awaitStalled(reason), string(v1alpha1.ControlRetry)+"="+build)
		w.awaitPods(nameOf(build), 0)
		require.NoError(t, errors.Join(w.isCurrent(v1)(), w.isRamping("", 0)()))
	}
	assert.Equal(t, pods, w.podNames(nameOf(v1)))
	assert.Len(t, w.events("GateRetried"), 1)
}

func TestGateInputFromASecretAndRetry(t *testing.T) {
	w := newWorld(t, setup{})
	w.deploy(image("v1"))
	v2 := w.apply(image("v2"), gate(v1alpha1.Gate{WorkflowType: worker.Wait, Timeout: seconds(1)}))
	w.awaitStalled("GateTimedOut")

	input := []byte{0x0a, 0x03, 0xff, 0x00, 0x01}
	w.apply(gate(v1alpha1.Gate{
		WorkflowType: worker.Smoke, Encoding: "binary/protobuf", MessageType: "orders.v1.Probe",
		InputFrom: &v1alpha1.InputSource{SecretKeyRef: &v1alpha1.SecretKeyRef{SecretRef: v1alpha1.SecretRef{Name: "gate"}, Key: "input"}},
	}))
	w.awaitStalled("GateTimedOut")
	w.control(v1alpha1.ControlRetry, v2)
	assert.Contains(t, w.awaitReason("GateInputInvalid"), "Secret gate")
	w.create(&corev1.Secret{ObjectMeta: w.meta("gate"), Data: map[string][]byte{"input": input}})
	w.awaitLive(v2)

	for _, note := range w.events("GateStarted") {
		if _, id, _ := strings.Cut(note, " as workflow "); strings.Contains(note, worker.Smoke) {
			var result worker.SmokeResult
			require.NoError(t, w.temporal.GetWorkflow(t.Context(), id, "").Get(t.Context(), &result))
			assert.Equal(t, worker.SmokeResult{BuildID: v2, Encoding: "binary/protobuf", MessageType: "orders.v1.Probe", Data: input}, result)
		}
	}
	assert.Len(t, w.events("GateStarted"), 2)
}

// The shared server reactivates versions as 1.32 does, so a gate takes the candidate through Draining to Drained.
func TestManualKeepsAGatedCandidateWarm(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	v1 := w.deploy(image("v1"), deleteAtOnce)
	w.create(&corev1.ConfigMap{ObjectMeta: w.meta("gate"), Data: map[string]string{"input": `["a"]`}})
	v2 := w.apply(image("v2"), func(s *spec) { s.Rollout.Strategy, s.Rollout.ProgressDeadline = v1alpha1.Manual, seconds(30) },
		gate(v1alpha1.Gate{WorkflowType: worker.Smoke, InputFrom: &v1alpha1.InputSource{ConfigMapKeyRef: &v1alpha1.ConfigMapKeyRef{Name: "gate", Key: "input"}}}))
	w.awaitReason("WaitingForPromotion")
	assert.JSONEq(t, `["a"]`, string(w.gateResult().Data))
	if !oldServer() {
		w.await("Temporal to call it drained", func() error { return await.Equal(w.version(v2).Status, "Drained") })
	}
	w.throughout(45*time.Second, "it stays warm past the deadline and the gate's rates, and gets no traffic", func() error {
		return errors.Join(w.hasReplicas(nameOf(v2), 1)(), w.isCurrent(v1)())
	})
	w.control(v1alpha1.ControlPromote, v2)
	w.awaitLive(v2)
}
