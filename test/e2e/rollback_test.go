//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
)

// mergePatch changes an object with JSON that its Go type may be unable to hold.
func (w *world) mergePatch(gvk schema.GroupVersionKind, name, text string) {
	w.Helper()
	o := &metav1.PartialObjectMetadata{ObjectMeta: w.meta(name)}
	o.SetGroupVersionKind(gvk)
	require.NoError(w, w.Kube.Patch(w.Context(), o, client.RawPatch(types.MergePatchType, []byte(text))))
}

func (w *world) patchSpec(text string) {
	w.Helper()
	w.mergePatch(v1alpha1.GroupVersion.WithKind("WorkerRollout"), rolloutName, `{"spec":`+text+`}`)
}

// hindrances are faults that have nothing to do with the ramping build.
var hindrances = map[string]func(w *world, ramping string){
	"two gate inputs": func(w *world, _ string) {
		w.patchSpec(`{"rollout":{"gate":{"workflowType":"Smoke","input":{},"inputFrom":{"secretKeyRef":{"name":"gate","key":"input"}}}}}`)
	},
	"a misspelt connection": func(w *world, _ string) { w.patchSpec(`{"temporal":{"connection":"temproal"}}`) },
	"a lost label": func(w *world, ramping string) {
		w.mergePatch(kedav1alpha1.GroupVersion.WithKind("ScaledObject"), nameOf(ramping), `{"metadata":{"labels":{"neaptide.dev/build-id":null}}}`)
	},
	"an unreadable spec": func(w *world, _ string) {
		w.patchSpec(`{"template":{"spec":{"containers":[{"name":"worker","image":"worker","ports":[{"containerPort":80808080808}]}]}}}`)
	},
}

func TestAbortAlwaysWorks(t *testing.T) {
	t.Parallel()
	for name, hinder := range hindrances {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, setup{})
			v1 := w.deploy(image("v1"))
			v2 := w.apply(image("v2"), progressive(step(50, 0)))
			w.awaitStep(v2, 50)
			hinder(w, v2)
			assert.Contains(t, w.mustRun("abort", rolloutName), "Accepted")
			w.await("the ramp to be cleared", w.isRamping("", 0))
			require.NoError(t, w.isCurrent(v1)())
			w.awaitPods(nameOf(v2), 0)
		})
	}
}

func TestRollbackWorksUnderEveryHindranceAtOnce(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1"))
	v2 := w.apply(image("v2", "--fail-percent=100"), progressive(step(50, 0)))
	w.awaitStep(v2, 50)
	for _, hinder := range hindrances {
		hinder(w, v2)
	}
	w.load(500*time.Millisecond, 200, quickJob)
	w.await("the ramp to be cleared", w.isRamping("", 0))
	require.NoError(t, w.isCurrent(v1)())
	assert.Contains(t, w.awaitEvent("WorkflowsFailing"), v2)
}

const setCurrentMethod = "SetWorkerDeploymentCurrentVersion"

func TestAbortThatComesTooLateIsRefused(t *testing.T) {
	w := newWorld(t, setup{proxy: true})
	w.deploy(image("v1"))
	// The abort arrives while the promotion is on its way to Temporal.
	w.proxy.refuse(func(ctx context.Context, method string) error {
		if method != setCurrentMethod {
			return nil
		}
		r := w.rollout()
		return w.Kube.Patch(ctx, r, client.RawPatch(types.MergePatchType,
			fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.ControlAbort, r.Status.TargetBuildID)))
	})
	w.deploy(image("v2"))
	assert.Contains(t, w.awaitEvent("ControlRefused"), "already Current")
	assert.Empty(t, w.events("ControlAccepted"))
}

func TestPromotionThatLandsAfterAnAbortIsUndone(t *testing.T) {
	w := newWorld(t, setup{proxy: true})
	v1 := w.deploy(image("v1"))
	sent := w.proxy.count(setCurrentMethod)
	w.proxy.refuse(refusing(codes.DeadlineExceeded, setCurrentMethod))
	v2 := w.apply(image("v2"))
	w.await("the promotion to be sent", func() error { return await.That(w.proxy.count(setCurrentMethod) > sent, "it is not") })
	w.control(v1alpha1.ControlAbort, v2)
	w.awaitStalled("Aborted")

	// The call that timed out takes effect after all.
	w.proxy.refuse(nil)
	w.setCurrentAs(w.routing().manager, v2)
	assert.Contains(t, w.awaitEvent("PromotionUndone"), v2)
	require.NoError(t, w.isCurrent(v1)())
	w.awaitStalled("Aborted")
}
