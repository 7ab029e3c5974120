//go:build e2e

package e2e

import (
	"context"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// releaseName names a release of the chart that is this test's own.
func (w *world) releaseName() string {
	return "neaptide" + w.namespace[strings.LastIndex(w.namespace, "-"):]
}

// scopedRelease installs the chart for this namespace alone.
func (w *world) scopedRelease() rig.Release {
	r, err := w.Install(w.Context(), w.Programs, w.releaseName(), "--set=crds.install=false,sampleInterval=3s,watchNamespaces={"+w.namespace+"}")
	require.NoError(w, err)
	return r
}

// service is what a ClusterIP Service is to KEDA: each connection goes to one replica that is up.
type service struct {
	address  string
	replicas atomic.Pointer[[]*rig.Neaptide]
}

func (w *world) startService() *service {
	s := &service{}
	s.replicas.Store(&[]*rig.Neaptide{})
	var err error
	s.address, err = cluster.FreeAddress()
	require.NoError(w, err)
	listener, err := new(net.ListenConfig).Listen(w.Context(), "tcp", s.address)
	require.NoError(w, err)
	w.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.forward(w.Context(), conn)
		}
	}()
	return s
}

func (s *service) forward(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	for _, replica := range *s.replicas.Load() {
		if backend, err := new(net.Dialer).DialContext(ctx, "tcp", replica.GRPC); err == nil {
			go func() { _, _ = io.Copy(backend, conn); _ = backend.Close() }()
			_, _ = io.Copy(conn, backend)
			return
		}
	}
}

func TestNamespaceScopedInstall(t *testing.T) {
	w := newWorld(t, setup{byHand: true})
	release := w.scopedRelease()
	w.create(w.connection())
	w.neaptide = w.serveRelease(release)
	w.deploy(image("v1"), deleteAtOnce)
	v2 := w.deploy(image("v2"))
	w.awaitOnly(v2)
	w.awaitPods(nameOf(v2), 0)
	assert.Equal(t, v2, w.result(w.job(worker.JobInput{})).BuildID)

	config, err := clientcmd.BuildConfigFromFlags("", release.Kubeconfig)
	require.NoError(t, err)
	asNeaptide, err := rig.KubeClient(config)
	require.NoError(t, err)
	assert.True(t, apierrors.IsForbidden(asNeaptide.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "any"}, &corev1.Secret{})))
	assert.True(t, apierrors.IsForbidden(asNeaptide.List(t.Context(), &corev1.SecretList{}, client.InNamespace(w.namespace))))
}

func TestLeaderDiesInMidRamp(t *testing.T) {
	w := newWorld(t, setup{minutes: 1, byHand: true})
	release, service := w.scopedRelease(), w.startService()
	w.create(w.connection())
	leader := w.serveRelease(release, "--advertise="+service.address)
	service.replicas.Store(&[]*rig.Neaptide{leader})
	w.neaptide = leader
	v1 := w.deploy(image("v1", "--slots=1"), minReplicas(2), func(s *spec) { s.Scaling.TargetSlotUtilization, s.Scaling.MaxReplicas = 100, 3 })
	standby := w.serveRelease(release, "--advertise="+service.address)
	service.replicas.Store(&[]*rig.Neaptide{leader, standby})
	w.awaitPods(nameOf(v1), 2)
	w.occupy(v1, 2)
	v2 := w.apply(image("v2"), minReplicas(0), progressive(step(50, 20)), noAnalysis, func(s *spec) { s.Scaling.ScaleDownWindow = seconds(600) })
	w.awaitStep(v2, 50)
	stop := w.load(2*time.Second, 100, quickJob)

	old, target := len(w.history.sizes(nameOf(v1))), len(w.history.sizes(nameOf(v2)))
	leader.Kill()
	w.neaptide = standby
	w.awaitLive(v2)
	assert.True(t, slices.IsSorted(w.history.sizes(nameOf(v1))[old-1:]), "%v", w.history)
	assert.True(t, slices.IsSorted(w.history.sizes(nameOf(v2))[target-1:]), "%v", w.history)
	for _, job := range stop() {
		assert.Equal(t, 1, w.result(job).Attempt)
	}
}

func TestTwoMinutesWithoutNeaptide(t *testing.T) {
	w := newWorld(t, setup{minutes: 3})
	v1 := w.deploy(image("v1"))
	waiting := w.waitOn(v1)
	v2 := w.deploy(image("v2", "--slots=1"), minReplicas(2), func(s *spec) { s.Scaling.TargetSlotUtilization = 100 })
	w.awaitPods(nameOf(v2), 2)
	w.occupy(v2, 2)
	w.apply(minReplicas(0))
	w.awaitPods(nameOf(v1), 0)
	pods := w.podNames(nameOf(v2))

	w.neaptide.Kill()
	require.NoError(t, w.temporal.SignalWorkflow(t.Context(), waiting.GetID(), "", worker.FinishSignal, nil))
	w.throughout(2*time.Minute, "nothing shrinks", w.hasReplicas(nameOf(v2), 2))
	// The cooldown has long run out, so this edit of the ScaledObject is the dangerous one.
	w.write(func(s *spec) { s.Scaling.MaxReplicas = 9 })
	require.NoError(t, w.neaptide.Restart(t.Context()))
	assert.Equal(t, v1, w.result(waiting).BuildID)
	assert.Equal(t, pods, w.podNames(nameOf(v2)))
}

// KEDA can mistake a failed poll for an inactive one. Here it gets such answers outright, with no loop to help.
func TestInactiveAnswersTakeNoFloor(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	name := nameOf(w.deploy(image("v1"), minReplicas(2)))
	w.awaitPods(name, 2)
	w.neaptide.Kill()
	scalerOnly, so := w.serve("--scaler-only"), &kedav1alpha1.ScaledObject{ObjectMeta: w.meta(name)}
	patch(w, so, func(so *kedav1alpha1.ScaledObject) {
		metadata := so.Spec.Triggers[0].Metadata
		metadata["scalerAddress"], metadata["floor"] = scalerOnly.GRPC, "0"
	})
	w.await("KEDA to see no activity for two cooldowns", func() error {
		require.NoError(t, w.hasReplicas(name, 2)())
		require.NoError(t, w.Kube.Get(t.Context(), w.key(name), so))
		active, last := so.Status.Conditions.GetActiveCondition(), so.Status.LastActiveTime
		return await.That(active.IsFalse() && last != nil && time.Since(last.Time) > 2*w.rollout().Spec.Scaling.Cooldown.Value(), "%+v since %v", active, last)
	})

	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.apply(minReplicas(0))
	w.awaitPods(name, 0)
}

func TestScalerInstalledAfterItsScaledObject(t *testing.T) {
	w := newWorld(t, setup{minutes: 2, byHand: true})
	service := w.startService()
	w.handWritten("worker", service.address, func(*kedav1alpha1.ScaledObject) {})
	w.await("the worker to poll", w.hasPollers("v1", "jobs", 1))
	w.setCurrent("v1")
	w.throughout(time.Minute, "with no scaler the count holds", w.hasReplicas("worker", 1))
	w.neaptide = w.serve("--scaler-only")
	service.replicas.Store(&[]*rig.Neaptide{w.neaptide})
	w.awaitPods("worker", 0)
	assert.Equal(t, "v1", w.result(w.job(worker.JobInput{})).BuildID)
}
