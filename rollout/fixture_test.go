package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/rollout/workload"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/pacer"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

var errDown = errors.New("no answer")

// fixture is a fake cluster and a fake Temporal, on a fake clock.
type fixture struct {
	t          *testing.T
	cluster    client.Client
	temporal   *fakeTemporal
	reconciler *Reconciler
	rollout    *stored.WorkerRollout

	// writes are the reconciler's, each a kind and a build ID or name, such as "Deployment v1", or else "status".
	writes []string
	// refuses picks the writes that fail.
	refuses func(write string) bool
	// unreadable is why the rollout cannot be decoded, and listErr why Deployments cannot be listed.
	unreadable, listErr error
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }

func newRollout(name string) *stored.WorkerRollout {
	return &stored.WorkerRollout{WorkerRollout: v1alpha1.WorkerRollout{ObjectMeta: named(name), Spec: v1alpha1.WorkerRolloutSpec{
		Temporal: v1alpha1.TemporalRef{Connection: "temporal", Namespace: "default"}, UnsafeBuildID: "v1",
		Template: &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "worker", Image: "example.com/orders:v1"}}}},
		Scaling: v1alpha1.Scaling{
			MinCount: 3, MaxReplicas: 10, TargetQueueSize: 5, TargetSlotUtilization: 80, Cooldown: v1alpha1.NewDuration(5 * time.Minute),
		},
		Rollout: v1alpha1.Rollout{
			Strategy: v1alpha1.Progressive, Steps: []v1alpha1.Step{{RampPercentage: 50}}, ProgressDeadline: v1alpha1.NewDuration(time.Hour),
			Analysis: v1alpha1.Analysis{MinSample: 20, MinStuckWorkflows: 3, LostPollersTimeout: v1alpha1.NewDuration(time.Minute)},
		},
	}}}
}

func newConnection(name string) *stored.WorkerConnection {
	return &stored.WorkerConnection{WorkerConnection: v1alpha1.WorkerConnection{ObjectMeta: named(name), Spec: v1alpha1.WorkerConnectionSpec{Address: workingAddress}}}
}

const workingAddress = "temporal.example.com:7233"

func withEmptyCluster(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, temporal: &fakeTemporal{}, rollout: newRollout("orders"), refuses: func(string) bool { return false }}
		server := fake.NewClientBuilder().WithScheme(stored.NewScheme()).WithReturnManagedFields().WithStatusSubresource(f.rollout, &stored.ScaledObject{})
		for name, index := range Indexes() {
			server.WithIndex(f.rollout, name, index)
		}
		f.cluster = server.WithInterceptorFuncs(interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
				o.SetUID(cmp.Or(o.GetUID(), uuid.NewUUID()))
				if _, isRollout := o.(*stored.WorkerRollout); !isRollout {
					o.SetGeneration(1)
				}
				return c.Create(ctx, o, options...)
			},
		}).Build()
		f.restart()
		test(t, f)
	})
}

// withNewRollout has had no pass yet. Temporal already has its build v1 as Current.
func withNewRollout(t *testing.T, test func(*testing.T, *fixture)) {
	withEmptyCluster(t, func(t *testing.T, f *fixture) {
		f.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, newConnection("temporal"), f.rollout)
		f.temporal.Deployment = temporal.Deployment{
			Exists: true, Routing: temporal.Routing{Current: "v1"}, Versions: map[string]temporal.Version{"v1": {Status: temporal.Current, EverRouted: true}},
		}
		test(t, f)
	})
}

// withLiveRollout is at rest, with v1 Current.
func withLiveRollout(t *testing.T, test func(*testing.T, *fixture)) {
	withNewRollout(t, func(t *testing.T, f *fixture) {
		f.reconcile(2)
		require.Equal(t, v1alpha1.ReasonLive, f.reason())
		f.writes = nil
		test(t, f)
	})
}

// withRamp has v2 waiting for a promote, with half of the traffic.
func withRamp(t *testing.T, test func(*testing.T, *fixture)) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		f.deploy("v2")
		require.Equal(t, "v2", f.temporal.Routing.Ramping)
		f.writes, f.temporal.routes = nil, nil
		test(t, f)
	})
}

// restart makes a new process. Its plain writes get the field manager that an API server takes from the program's name.
func (f *fixture) restart() {
	server, _ := f.cluster.(client.WithWatch)
	watched := client.WithFieldOwner(interceptor.NewClient(server, f.watch()), "neaptide")
	f.reconciler = &Reconciler{
		Client: watched, Reader: watched, Events: &events.FakeRecorder{}, Sizer: f,
		Dial: func(_ context.Context, c *v1alpha1.WorkerConnection, _ string) (connection.Temporal, error) {
			if strings.HasPrefix(c.Spec.Address, "typo") {
				return nil, temporal.Errorf(temporal.Unreachable, "no such host")
			}
			return f.temporal, nil
		},
	}
}

func (f *fixture) watch() interceptor.Funcs {
	write := func(what string, do func() error) error {
		if f.refuses(what) {
			return errDown
		}
		f.writes = append(f.writes, what)
		return do()
	}
	describe := func(o client.Object) string {
		gvk, err := f.cluster.GroupVersionKindFor(o)
		require.NoError(f.t, err)
		return gvk.Kind + " " + cmp.Or(o.GetAnnotations()[v1alpha1.BuildIDAnnotation], o.GetName())
	}
	return interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, options ...client.GetOption) error {
			err := c.Get(ctx, key, o, options...)
			if rollout, ok := o.(*stored.WorkerRollout); ok {
				rollout.Unreadable = f.unreadable
			}
			return err
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if _, ok := list.(*appsv1.DeploymentList); ok && f.listErr != nil {
				return f.listErr
			}
			return c.List(ctx, list, options...)
		},
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			return write(describe(o), func() error { return c.Create(ctx, o, options...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			return write(describe(o), func() error { return c.Delete(ctx, o, options...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			return write(describe(o), func() error { return c.Patch(ctx, o, patch, options...) })
		},
		Apply: func(ctx context.Context, c client.WithWatch, applied runtime.ApplyConfiguration, options ...client.ApplyOption) error {
			o, _ := applied.(client.Object)
			return write(describe(o), func() error { return c.Apply(ctx, applied, options...) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, o client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
			return write(name, func() error { return c.SubResource(name).Patch(ctx, o, patch, options...) })
		},
	}
}

func (f *fixture) refuse(writes ...string) {
	f.refuses = func(write string) bool { return slices.Contains(writes, write) }
}

func (*fixture) Peek(request scaler.Request) scaler.Report { return scaler.Report{Request: request} }

// pass runs one pass, and reads the rollout again.
func (f *fixture) pass() (reconcile.Result, error) {
	ctx := f.t.Context()
	result, err := f.reconciler.Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(f.rollout)})
	require.NoError(f.t, client.IgnoreNotFound(f.cluster.Get(ctx, client.ObjectKeyFromObject(f.rollout), f.rollout)))
	return result, err
}

// reconcile runs passes that must not fail, a second apart.
func (f *fixture) reconcile(passes int) {
	f.t.Helper()
	for range passes {
		time.Sleep(time.Second)
		_, err := f.pass()
		require.NoError(f.t, err)
	}
}

func (f *fixture) ready() *metav1.Condition {
	return meta.FindStatusCondition(f.rollout.Status.Conditions, v1alpha1.ConditionReady)
}

func (f *fixture) reason() v1alpha1.Reason { return v1alpha1.Reason(f.ready().Reason) }

func (f *fixture) create(objects ...client.Object) {
	for _, o := range objects {
		require.NoError(f.t, f.cluster.Create(f.t.Context(), o, client.FieldOwner("neaptide")))
	}
}

func (f *fixture) update(o client.Object) {
	require.NoError(f.t, f.cluster.Update(f.t.Context(), o, client.FieldOwner("kubectl")))
}

func (f *fixture) delete(o client.Object) { require.NoError(f.t, f.cluster.Delete(f.t.Context(), o)) }

func (f *fixture) edit(change func(*v1alpha1.WorkerRolloutSpec)) {
	change(&f.rollout.Spec)
	f.rollout.Generation++
	f.update(f.rollout)
}

func (f *fixture) control(control v1alpha1.Control, value string) {
	metav1.SetMetaDataAnnotation(&f.rollout.ObjectMeta, string(control), value)
	f.update(f.rollout)
}

func (f *fixture) target(buildID string) {
	f.edit(func(s *v1alpha1.WorkerRolloutSpec) {
		s.UnsafeBuildID, s.Template.Spec.Containers[0].Image = buildID, "example.com/orders:"+buildID
	})
}

// deploy makes a build the target, and runs passes until it has traffic.
func (f *fixture) deploy(buildID string) {
	f.target(buildID)
	f.reconcile(1)
	f.startWorkers(buildID)
	f.reconcile(4)
}

func (f *fixture) startWorkers(buildID string) {
	for i := range 3 {
		pod := &corev1.Pod{ObjectMeta: named(fmt.Sprint(buildID, "-", i))}
		pod.Labels = f.deployment(buildID).Spec.Template.Labels
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
		f.create(pod)
	}
	f.temporal.Versions[buildID] = temporal.Version{Status: temporal.Inactive}
}

// objects lists the Deployments, ScaledObjects and revisions of a build.
func (f *fixture) objects(buildID string) (objects workload.Objects) {
	for _, list := range []client.ObjectList{&appsv1.DeploymentList{}, &stored.ScaledObjectList{}, &appsv1.ControllerRevisionList{}} {
		require.NoError(f.t, f.cluster.List(f.t.Context(), list, client.MatchingLabels{v1alpha1.BuildIDLabel: buildID}))
		require.NoError(f.t, meta.EachListItem(list, func(item runtime.Object) error {
			o, _ := item.(client.Object)
			objects = append(objects, workload.Object{Object: o})
			return nil
		}))
	}
	return objects
}

func (f *fixture) deployment(buildID string) *appsv1.Deployment {
	return workload.Find[*appsv1.Deployment](f.objects(buildID), "")
}

func (f *fixture) revision(buildID string) *appsv1.ControllerRevision {
	return workload.Find[*appsv1.ControllerRevision](f.objects(buildID), "")
}

func (f *fixture) trigger(buildID string) trigger.Trigger {
	request, ok := pacer.RequestOf(workload.Find[*stored.ScaledObject](f.objects(buildID), ""))
	require.True(f.t, ok)
	return request.Trigger
}
