//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	temporalclient "go.temporal.io/sdk/client"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
)

const (
	patience = await.Patience
	tick     = time.Second
	// rolloutName is the name of each test's WorkerRollout.
	rolloutName = "orders"
)

// world is one test's part of the cluster and of Temporal.
type world struct {
	*testing.T
	*site
	// namespace is the name of both the Kubernetes and the Temporal namespace.
	namespace string
	server    *cluster.Temporal
	temporal  temporalclient.Client
	// proxy is nil unless setup.proxy asked for one. address is where the connection points.
	proxy    *proxy
	address  string
	neaptide *rig.Neaptide
	history  *history
	// killsAPIServer excuses refusals: just after its start the API server knows no roles.
	killsAPIServer bool
}

// setup says how a world differs from the usual one.
type setup struct {
	site *site
	// defaultTimings runs Temporal and Neaptide with the timings that they ship with.
	defaultTimings bool
	// ownServer gives the test a Temporal server that it may kill.
	ownServer *cluster.TemporalOptions
	// server is one that the test has started itself.
	server *cluster.Temporal
	proxy  bool
	// byHand leaves the connection and the Neaptide process to the test.
	byHand bool
	// minutes is about how long the test takes, if that is one or more.
	minutes int
}

var (
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
	serial    atomic.Int64
)

func newWorld(t *testing.T, s setup) *world {
	t.Helper()
	inTurn(t, s.minutes)
	return buildWorld(t, s)
}

func buildWorld(t *testing.T, s setup) *world {
	t.Helper()
	name := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	w := &world{T: t, site: s.site, namespace: fmt.Sprintf("%.40s-%d", name, serial.Add(1))}
	if w.site == nil {
		var err error
		w.site, err = suite.site()
		require.NoError(t, err)
	}
	w.startTemporal(s)
	w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}})
	t.Cleanup(w.removeWorkers)
	w.history = w.recordHistory()
	if s.byHand {
		return w
	}
	w.create(w.connection())
	if s.defaultTimings {
		w.neaptide = w.serve("--sample-interval=5s")
	} else {
		w.neaptide = w.serve()
	}
	return w
}

func (w *world) startTemporal(s setup) {
	var err error
	switch {
	case s.server != nil:
		w.server = s.server
	case s.ownServer != nil:
		if w.server, err = w.StartTemporal(w.Context(), *s.ownServer); err == nil {
			w.Cleanup(w.server.Stop)
		}
	case s.defaultTimings:
		w.server = w.defaults.borrow(w.T)
	default:
		w.server = w.fast.borrow(w.T)
	}
	require.NoError(w, err)
	w.temporal, err = w.TemporalClient(w.Context(), w.server, w.namespace)
	require.NoError(w, err)
	w.Cleanup(w.temporal.Close)
	if s.ownServer == nil && s.server == nil {
		w.Cleanup(w.terminateWorkflows)
	}
	if w.address = w.server.Address; s.proxy {
		w.proxy = w.startProxy(nil)
		w.address = w.proxy.address
	}
}

func (w *world) connection() *v1alpha1.WorkerConnection {
	return &v1alpha1.WorkerConnection{ObjectMeta: w.meta("temporal"), Spec: v1alpha1.WorkerConnectionSpec{Address: w.address}}
}

// serve runs Neaptide for this namespace, with the chart's arguments and service
// account. It stands in for both replicas, so needs no election and has the whole budget.
func (w *world) serve(args ...string) *rig.Neaptide {
	own := []string{"--watch-namespaces=" + w.namespace, "--leader-elect=false", "--replicas=1"}
	return w.serveRelease(w.release, append(own, args...)...)
}

func (w *world) serveRelease(r rig.Release, args ...string) *rig.Neaptide {
	n, err := w.ServeRelease(w.Context(), fmt.Sprintf("neaptide-%s-%d", w.namespace, serial.Add(1)), r, args...)
	require.NoError(w, err)
	w.Cleanup(func() {
		if w.Failed() {
			w.Logf("Explain:\n%s\n%s:\n%s", w.explainAll(n), n.Log(), n.LogTail(40))
		}
		assert.NoError(w, n.Stop(), "Neaptide must stop cleanly")
		w.assertCleanLog(n.Log())
	})
	return n
}

// assertCleanLog looks for the signs of a crash, and of a right that the chart does not grant.
func (w *world) assertCleanLog(path string) {
	text, err := os.ReadFile(path)
	require.NoError(w, err)
	signs := []string{"DATA RACE", "panic"}
	for _, verb := range []string{"get", "list", "watch", "create", "patch", "update", "delete"} {
		if !w.killsAPIServer {
			signs = append(signs, "cannot "+verb+" resource")
		}
	}
	for _, sign := range signs {
		assert.False(w, strings.Contains(strings.ReplaceAll(string(text), w.namespace, ""), sign), "%s holds %q", path, sign)
	}
}

// removeWorkers frees the machine for the tests that still run.
func (w *world) removeWorkers() {
	ctx := context.WithoutCancel(w.Context())
	if w.Failed() {
		var rollouts v1alpha1.WorkerRolloutList
		_ = w.Kube.List(ctx, &rollouts, client.InNamespace(w.namespace))
		for _, r := range rollouts.Items {
			status, _ := yaml.Marshal(r.Status)
			w.Logf("Status of %s:\n%s", r.Name, status)
		}
		w.Logf("Replicas: %v", w.history)
	}
	for _, kind := range []client.Object{&kedav1alpha1.ScaledObject{}, &appsv1.Deployment{}} {
		_ = w.Kube.DeleteAllOf(ctx, kind, client.InNamespace(w.namespace)) // Some tests have no KEDA.
	}
}

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

func (w *world) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: w.namespace, Name: name}
}

func (w *world) create(objects ...client.Object) {
	w.Helper()
	for _, o := range objects {
		require.NoError(w, w.Kube.Create(w.Context(), o))
	}
}

// patch changes an object, which needs only its name.
func patch[O client.Object](w *world, o O, change func(O)) {
	w.Helper()
	require.NoError(w, w.Kube.Get(w.Context(), client.ObjectKeyFromObject(o), o))
	before, _ := o.DeepCopyObject().(client.Object)
	change(o)
	require.NoError(w, w.Kube.Patch(w.Context(), o, client.MergeFrom(before)))
}

// await waits until check returns nil.
func (w *world) await(what string, check func() error) {
	w.Helper()
	require.NoError(w, await.Every(tick).Until(w.Context(), what, func(context.Context) error { return check() }))
}

// throughout requires that check keeps returning nil, for long enough that a fault would have shown.
func (w *world) throughout(period time.Duration, what string, check func() error) {
	w.Helper()
	require.NoError(w, await.Every(tick).Throughout(w.Context(), period, what, func(context.Context) error { return check() }))
}
