package pacer

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

const (
	held     = v1alpha1.HeldCooldownSeconds
	released = int32(300)
)

var errDown = errors.New("no answer")

// fixture is a pool of three pods with a cooldown of five minutes. KEDA and our scaler have called it idle for an hour.
type fixture struct {
	client.Client
	t      *testing.T
	pacer  *Pacer
	report scaler.Report
	// patched names the objects that the pacer has written, in order.
	patched []string
	// beforePatch may refuse a write.
	beforePatch func(client.Object) error
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }

func withPool(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		own := trigger.Default()
		own.Connection, own.DeploymentName, own.BuildID = "temporal", "shop/orders", "v1"
		so := &stored.ScaledObject{ScaledObject: kedav1alpha1.ScaledObject{ObjectMeta: named("orders"), Spec: kedav1alpha1.ScaledObjectSpec{
			ScaleTargetRef: &kedav1alpha1.ScaleTarget{Name: "orders"}, MinReplicaCount: new(int32(1)), MaxReplicaCount: new(int32(20)),
			CooldownPeriod: new(held), InitialCooldownPeriod: new(held),
			Triggers: []kedav1alpha1.ScaleTriggers{{Name: v1alpha1.TriggerName, Metadata: own.Metadata()}},
		}}}
		so.Annotations, so.Status.LastActiveTime = map[string]string{v1alpha1.CooldownAnnotation: "5m0s"}, new(metav1.NewTime(time.Now().Add(-time.Hour)))
		d := &appsv1.Deployment{ObjectMeta: named("orders"), Spec: appsv1.DeploymentSpec{Replicas: new(int32(3)), Selector: &metav1.LabelSelector{}}}

		f := &fixture{t: t, beforePatch: func(client.Object) error { return nil }}
		f.Client = fake.NewClientBuilder().WithScheme(stored.NewScheme()).WithObjects(so, d).WithInterceptorFuncs(interceptor.Funcs{
			Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
				if err := f.beforePatch(o); err != nil {
					return err
				}
				f.patched = append(f.patched, o.GetName())
				return c.Patch(ctx, o, patch, options...)
			},
		}).Build()
		f.pacer = &Pacer{Client: f, Sizer: f}
		f.kedaSays(metav1.ConditionTrue, metav1.ConditionFalse)
		test(t, f)
	})
}

func (f *fixture) Peek(request scaler.Request) scaler.Report {
	f.report.Request = request
	return f.report
}

func (f *fixture) scaledObject() *stored.ScaledObject {
	so := &stored.ScaledObject{}
	require.NoError(f.t, f.Get(f.t.Context(), client.ObjectKey{Namespace: "shop", Name: "orders"}, so))
	return so
}

func (f *fixture) edit(change func(*stored.ScaledObject)) {
	so := f.scaledObject()
	change(so)
	require.NoError(f.t, f.Update(f.t.Context(), so))
}

func (f *fixture) kedaSays(ready, active metav1.ConditionStatus) {
	f.edit(func(so *stored.ScaledObject) {
		so.Status.Conditions = kedav1alpha1.Conditions{{Type: kedav1alpha1.ConditionReady, Status: ready}, {Type: kedav1alpha1.ConditionActive, Status: active}}
	})
}

func (f *fixture) scaleTo(replicas int32) {
	d := &appsv1.Deployment{ObjectMeta: named("orders"), Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{}}}
	require.NoError(f.t, f.Update(f.t.Context(), d))
}

func (f *fixture) reconcile() (reconcile.Result, error) {
	return f.pacer.Reconcile(f.t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Namespace: "shop", Name: "orders"}})
}

// cooldownAfter makes a pass, and then those that the pacer asks for within span.
func (f *fixture) cooldownAfter(span time.Duration) int32 {
	for end := time.Now().Add(span); ; {
		result, err := f.reconcile()
		require.NoError(f.t, err)
		if result.RequeueAfter == 0 || result.RequeueAfter > time.Until(end) {
			break
		}
		time.Sleep(result.RequeueAfter)
	}
	spec := f.scaledObject().Spec
	require.Equal(f.t, spec.CooldownPeriod, spec.InitialCooldownPeriod)
	return *spec.CooldownPeriod
}
