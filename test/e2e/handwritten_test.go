//go:build e2e

package e2e

import (
	"context"
	"errors"
	"maps"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// handWritten creates a Deployment and a ScaledObject of one name, for build v1, with no WorkerRollout.
func (w *world) handWritten(name, scalerAddress string, change func(*kedav1alpha1.ScaledObject), workerArgs ...string) {
	version := rig.Version{Address: w.server.Address, TemporalNamespace: w.namespace, DeploymentName: w.deploymentName(), BuildID: "v1"}
	so := &kedav1alpha1.ScaledObject{ObjectMeta: w.meta(name), Spec: kedav1alpha1.ScaledObjectSpec{
		ScaleTargetRef: &kedav1alpha1.ScaleTarget{Name: name}, PollingInterval: new(int32(2)), CooldownPeriod: new(int32(6)),
		Triggers: []kedav1alpha1.ScaleTriggers{{Type: "external-push", Metadata: map[string]string{
			"scalerAddress": scalerAddress, "endpoint": w.address, "namespace": w.namespace, "taskQueue": "jobs",
			"workerDeploymentNameFromEnv": "TEMPORAL_DEPLOYMENT_NAME", "workerDeploymentBuildIdFromEnv": "TEMPORAL_WORKER_BUILD_ID",
		}}},
	}}
	change(so)
	w.create(rig.Deployment(w.namespace, name, version, append([]string{"--heartbeat=1s"}, workerArgs...)...), so)
}

func TestHandWrittenScaledObject(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"external", "external-push"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t, setup{byHand: true})
			w.neaptide = w.serve("--no-cluster")
			w.handWritten("worker", w.neaptide.GRPC, func(so *kedav1alpha1.ScaledObject) { so.Spec.Triggers[0].Type = kind })
			w.await("the worker to poll", w.hasPollers("v1", "jobs", 1))
			w.awaitScalerReason("worker", "RolloutTarget")
			w.throughout(15*time.Second, "the floor holds for more than two cooldowns", w.hasReplicas("worker", 1))

			w.setCurrent("v1")
			w.awaitPods("worker", 0)
			if kind == "external-push" {
				// Now only a push can wake it.
				patch(w, &kedav1alpha1.ScaledObject{ObjectMeta: w.meta("worker")}, func(so *kedav1alpha1.ScaledObject) {
					so.Spec.PollingInterval, so.Spec.CooldownPeriod = new(int32(3600)), new(int32(3600))
				})
				w.throughout(5*time.Second, "the poll after the edit finds it idle", w.hasReplicas("worker", 0))
			}
			assert.Equal(t, "v1", w.result(w.job(worker.JobInput{})).BuildID)
			assert.Equal(t, []int32{1, 0, 1}, w.history.sizes("worker"))
		})
	}
}

func TestABuildThatWasRolledBackIsNoTarget(t *testing.T) {
	if oldServer() {
		t.Skip("the server does not say which versions have been Current")
	}
	w := newWorld(t, setup{byHand: true})
	w.neaptide = w.serve("--no-cluster")
	older := rig.Version{Address: w.server.Address, TemporalNamespace: w.namespace, DeploymentName: w.deploymentName(), BuildID: "v0"}
	w.create(rig.Deployment(w.namespace, "older", older))
	w.await("the older build to poll", w.hasPollers("v0", "jobs", 1))
	w.setCurrent("v0")
	w.handWritten("worker", w.neaptide.GRPC, func(*kedav1alpha1.ScaledObject) {})
	w.await("the newer build to poll", w.hasPollers("v1", "jobs", 1))
	w.awaitScalerReason("worker", "RolloutTarget")

	w.neaptide.Kill()
	w.setCurrent("v1")
	w.setCurrent("v0")
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.awaitPods("worker", 0)
}

func TestTemporalTroubleIsAnErrorAndNeverZero(t *testing.T) {
	w := newWorld(t, setup{proxy: true})
	conn := w.dial(w.neaptide)
	defer conn.Close()
	keda := externalscaler.NewExternalScalerClient(conn)
	// The quotes must stay text in every query about the version.
	metadata := map[string]string{
		"endpoint": w.address, "namespace": w.namespace, "rolloutTarget": "never",
		"workerDeploymentName": `o'neill`, "workerDeploymentBuildId": `v1' OR 'a'='a`,
	}
	ask := func(metadata map[string]string) error {
		ref := &externalscaler.ScaledObjectRef{Namespace: w.namespace, Name: "worker", ScalerMetadata: metadata}
		_, err := keda.GetMetrics(t.Context(), &externalscaler.GetMetricsRequest{ScaledObjectRef: ref})
		return err
	}
	gives := func(code codes.Code) func() error {
		return func() error { err := ask(metadata); return await.That(status.Code(err) == code, "got %v", err) }
	}
	w.await("an answer", gives(codes.OK))

	for name, fault := range map[string]func(context.Context, string) error{
		"down":       func(context.Context, string) error { return status.Error(codes.Unavailable, "down") },
		"throttling": func(context.Context, string) error { return status.Error(codes.ResourceExhausted, "rate limit") },
		"slow":       func(ctx context.Context, _ string) error { <-ctx.Done(); return errors.New("too late") },
	} {
		w.proxy.refuse(fault)
		w.await("Unavailable while Temporal is "+name, gives(codes.Unavailable))
		w.proxy.refuse(nil)
		w.await("an answer after Temporal was "+name, gives(codes.OK))
	}

	missing := maps.Clone(metadata)
	missing["namespace"] = "no-such-namespace"
	require.ErrorContains(t, ask(missing), `no namespace "no-such-namespace"`)
}
