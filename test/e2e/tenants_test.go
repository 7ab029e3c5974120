//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
)

// withNeighbour makes a world whose Neaptide also serves a second Kubernetes namespace, and returns that one's name.
func withNeighbour(t *testing.T) (*world, string) {
	w := newWorld(t, setup{byHand: true})
	neighbour := w.namespace + "-b"
	w.create(w.connection(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: neighbour}})
	w.neaptide = w.serve("--watch-namespaces=" + neighbour)
	return w, neighbour
}

func TestUnreadableRolloutStallsOnlyItself(t *testing.T) {
	w, neighbour := withNeighbour(t)
	const resources = "spec.template.spec.containers[0].resources.limits"
	bad := []struct{ name, container, field string }{
		{"port", `"ports":[{"containerPort":80808080808}]`, "spec.template.spec.containers[0].ports[0].containerPort"},
		{"malformed", `"resources":{"limits":{"memory":"1e1.5"}}`, resources},
		{"endless", `"resources":{"limits":{"memory":"1e-999999999"}}`, resources},
	}
	objects := make([]*unstructured.Unstructured, len(bad))
	for i, b := range bad {
		objects[i] = &unstructured.Unstructured{}
		require.NoError(t, objects[i].UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion":"neaptide.dev/v1alpha1","kind":"WorkerRollout","metadata":{"namespace":%q,"name":%q},
			"spec":{"temporal":{"connection":"temporal"},"template":{"spec":{"containers":[{"name":"worker","image":"worker",%s}]}}}}`, neighbour, b.name, b.container)))
		w.create(objects[i])
	}
	// A process that starts must list them all.
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.deploy(image("v1"))

	overview, diagnosis := w.mustRun("status", "-A"), w.mustFail("cannot be read", "doctor", "-n", neighbour)
	log, err := os.ReadFile(w.neaptide.Log())
	require.NoError(t, err)
	for i, b := range bad {
		require.NoError(t, w.Kube.Get(t.Context(), client.ObjectKeyFromObject(objects[i]), objects[i]))
		health, err := status.Compute(objects[i])
		require.NoError(t, err)
		assert.Equal(t, status.FailedStatus, health.Status)
		assert.Contains(t, health.Message, b.field)
		assert.Contains(t, string(log), b.field)
		assert.Regexp(t, neighbour+`\W+`+b.name+`.*InvalidSpec`, overview)
		assert.Contains(t, diagnosis, b.name)
		require.NoError(t, w.Kube.Delete(t.Context(), objects[i]))
		w.awaitGone(objects[i])
	}
}

// This is a benchmark: it prints how much 100 rollouts on a hung Temporal slow another tenant down, and judges no time.
func TestTenantsBenchmark(t *testing.T) {
	onlyUnder(t, "bench-tenants")
	w, neighbour := withNeighbour(t)
	w.deploy(image("v0"), minReplicas(1))
	timed := func(what string, act func(), done func() error) time.Duration {
		began := time.Now()
		act()
		require.NoError(t, await.Every(50*time.Millisecond).Until(t.Context(), what, func(context.Context) error { return done() }))
		return time.Since(began)
	}
	const rounds = 5
	measure := func(series string) (deploy, abort time.Duration) {
		for i := range rounds {
			before := w.routing().current
			deploy += timed("the deploy", func() {
				w.write(image(fmt.Sprint(series, i)), func(s *spec) { s.Rollout.Strategy = v1alpha1.AllAtOnce })
			}, func() error { return await.That(w.routing().current != before, "it is not Current") })
			ramping := w.apply(image(fmt.Sprint(series, i, "-ramp")), progressive(step(50, 0)))
			w.awaitStep(ramping, 50)
			abort += timed("the abort", func() {
				patch(w, w.rollout(), func(r *v1alpha1.WorkerRollout) {
					metav1.SetMetaDataAnnotation(&r.ObjectMeta, string(v1alpha1.ControlAbort), ramping)
				})
			}, w.isRamping("", 0))
		}
		return deploy / rounds, abort / rounds
	}
	quietDeploy, quietAbort := measure("quiet")

	hung := w.connection()
	hung.Namespace, hung.Spec.Address = neighbour, hungEndpoint(t)
	w.create(hung)
	for i := range 100 {
		r := w.newRollout(fmt.Sprint("hung-", i), image("v1"))
		r.Namespace = neighbour
		w.create(r)
	}
	deploy, abort := measure("busy")
	t.Logf("Mean deploy: %s alone, %s beside them, a ratio of %.2f", quietDeploy.Round(time.Millisecond), deploy.Round(time.Millisecond), float64(deploy)/float64(quietDeploy))
	t.Logf("Mean abort: %s alone, %s beside them, a ratio of %.2f", quietAbort.Round(time.Millisecond), abort.Round(time.Millisecond), float64(abort)/float64(quietAbort))
}
