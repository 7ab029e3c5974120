package rollout

import (
	"cmp"
	"context"
	"fmt"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// fixture is a fake cluster with one rollout, whose build v1 is Current in a
// Temporal that never changes.
type fixture struct {
	Temporal

	t          *testing.T
	cluster    client.Client
	reconciler *Reconciler
	rollout    *v1alpha1.WorkerRollout
	readErr    error
	scalerErr  error
	writes     []string
	routes     []plan.Route
	// vanished makes Temporal say that it does not know the deployment.
	vanished bool
	// sampled is every version's status as the scaler has it.
	sampled policy.Status
	// summary is how the deployment lists build v0, and record what v0 says of itself.
	summary plan.Status
	record  func() (plan.Version, error)
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }

func newRollout(name string) *v1alpha1.WorkerRollout {
	return &v1alpha1.WorkerRollout{ObjectMeta: named(name), Spec: v1alpha1.WorkerRolloutSpec{
		Temporal: v1alpha1.TemporalRef{Connection: "temporal", Namespace: "default"}, UnsafeBuildID: "v1", TaskQueues: []string{"jobs"},
		Template: &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "worker", Image: "example.com/orders:v1"}}}},
		Scaling: v1alpha1.Scaling{
			MinCount: 3, MaxReplicas: 10, TargetQueueSize: 5, TargetSlotUtilization: 80, Cooldown: v1alpha1.NewDuration(5 * time.Minute),
		},
		Rollout:        v1alpha1.Rollout{ProgressDeadline: v1alpha1.NewDuration(time.Hour)},
		PodReplacement: v1alpha1.PodReplacement{MaxSurge: new(intstr.FromString("25%"))},
	}}
}

func newFixture(t *testing.T, objects ...client.Object) *fixture {
	scheme := runtime.NewScheme()
	add := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, policyv1.AddToScheme, kedav1alpha1.AddToScheme, v1alpha1.AddToScheme)
	require.NoError(t, add.AddToScheme(scheme))
	f := &fixture{t: t, rollout: newRollout("orders")}
	builder := fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(testrestmapper.TestOnlyStaticRESTMapper(scheme)).
		WithStatusSubresource(f.rollout, &kedav1alpha1.ScaledObject{}).WithInterceptorFuncs(f.recordWrites()).
		WithObjects(f.rollout, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, &v1alpha1.WorkerConnection{ObjectMeta: named("temporal")}).
		WithObjects(objects...)
	for name, index := range Indexes() {
		builder.WithIndex(f.rollout, name, index)
	}
	f.cluster = builder.Build()
	f.restart()
	return f
}

func (f *fixture) restart() {
	f.reconciler = &Reconciler{
		Client: f.cluster, Reader: f.cluster, Events: &events.FakeRecorder{}, Sizer: f,
		Dial: func(context.Context, *v1alpha1.WorkerConnection, string) (Temporal, error) { return f, nil },
	}
}

func (f *fixture) recordWrites() interceptor.Funcs {
	note := func(o client.Object) { f.writes = append(f.writes, fmt.Sprintf("%T %s", o, o.GetName())) }
	return interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			note(o)
			return c.Create(ctx, o, options...)
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			note(o)
			return c.Delete(ctx, o, options...)
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			note(o)
			return c.Patch(ctx, o, patch, options...)
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, o client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
			note(o)
			return c.SubResource(name).Patch(ctx, o, patch, options...)
		},
	}
}

func (f *fixture) Peek(request scaler.Request) scaler.Report {
	return scaler.Report{Request: request, Err: f.scalerErr, Sample: policy.Sample{Version: policy.Version{Status: f.sampled}}}
}

func (f *fixture) ReadDeployment(context.Context, string) (Deployment, error) {
	if f.vanished {
		return Deployment{}, nil
	}
	return Deployment{Exists: true, Routing: plan.Routing{Current: "v1"}, Versions: map[string]plan.Version{
		"v0": {Status: cmp.Or(f.summary, plan.Draining), EverRouted: true}, "v1": {Status: plan.Current},
	}}, f.readErr
}

func (f *fixture) ReadRecord(context.Context, string, string) (plan.Version, error) {
	return f.record()
}

func (*fixture) ReadWork(context.Context, string, string) (plan.Work, error) {
	return plan.Work{PinnedWorkflows: 1}, nil
}

func (f *fixture) SetRoute(_ context.Context, _ Change, route plan.Route) ([]byte, error) {
	f.routes = append(f.routes, route)
	return nil, nil
}

func (f *fixture) pass() *pass { return &pass{Reconciler: f.reconciler, rollout: f.rollout} }

// reconcile runs passes, and returns the Ready condition.
func (f *fixture) reconcile(passes int) metav1.Condition {
	for range passes {
		_, err := f.reconciler.Reconcile(f.t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(f.rollout)})
		require.NoError(f.t, err)
	}
	f.refresh(f.rollout)
	return *meta.FindStatusCondition(f.rollout.Status.Conditions, v1alpha1.ConditionReady)
}

func (f *fixture) refresh(o client.Object) {
	require.NoError(f.t, f.cluster.Get(f.t.Context(), client.ObjectKeyFromObject(o), o))
}

func (f *fixture) edit(change func(*v1alpha1.WorkerRollout)) {
	f.refresh(f.rollout)
	change(f.rollout)
	require.NoError(f.t, f.cluster.Update(f.t.Context(), f.rollout))
}

func (f *fixture) deployment(buildID string) *appsv1.Deployment {
	var list appsv1.DeploymentList
	require.NoError(f.t, f.cluster.List(f.t.Context(), &list, client.MatchingLabels{v1alpha1.BuildIDLabel: buildID}))
	require.Len(f.t, list.Items, 1)
	return &list.Items[0]
}
