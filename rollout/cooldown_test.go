package rollout

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func TestCooldownIsRenewedBeforeARiskyEdit(t *testing.T) {
	busy := scaler.Report{Decision: policy.Decision{Pods: 2}}
	for name, c := range map[string]struct {
		replicas  int32
		report    scaler.Report
		activeAgo time.Duration
		writes    int
	}{
		"busy, and the cooldown has run out": {2, busy, time.Hour, 1},
		"unknown":                            {2, scaler.Report{Err: errors.New("no answer")}, time.Hour, 1},
		"just active":                        {2, busy, time.Second, 0},
		"idle":                               {2, scaler.Report{}, time.Hour, 0},
		"no pods":                            {0, busy, time.Hour, 0},
	} {
		t.Run(name, func(t *testing.T) {
			last := metav1.NewTime(time.Now().Add(-c.activeAgo).Truncate(time.Second))
			so := &kedav1alpha1.ScaledObject{ObjectMeta: named("orders"), Status: kedav1alpha1.ScaledObjectStatus{LastActiveTime: new(last)}}
			f := newFixture(t, so)
			require.NoError(t, f.pass().renewCooldown(t.Context(), &objects{deployment: deploymentOf(c.replicas), scaledObject: so, report: &c.report}, 1800))
			require.Len(t, f.writes, c.writes)
			f.refresh(so)
			require.Equal(t, c.writes > 0, so.Status.LastActiveTime.After(last.Time))
		})
	}
}

func TestCooldownDoesNotRunOutUnderErrors(t *testing.T) {
	errDown := errors.New("no answer")
	for name, c := range map[string]struct {
		replicas     int32
		scalerErr    error
		noConnection bool
		held         bool
	}{
		"the scaler fails":          {3, errDown, false, true},
		"the pass fails as well":    {3, errDown, true, true},
		"only the pass fails":       {3, nil, true, false},
		"the scaler calls it idle":  {3, nil, false, false},
		"there are no pods to keep": {0, errDown, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t)
				f.reconcile(2)
				d := f.deployment("v1")
				d.Spec.Replicas = &c.replicas
				require.NoError(t, f.cluster.Update(t.Context(), d))
				so := &kedav1alpha1.ScaledObject{ObjectMeta: named(d.Name)}
				f.refresh(so)
				so.Status.LastActiveTime = new(metav1.Now())
				require.NoError(t, f.cluster.Status().Update(t.Context(), so))
				if f.scalerErr = c.scalerErr; c.noConnection {
					require.NoError(t, f.cluster.Delete(t.Context(), &v1alpha1.WorkerConnection{ObjectMeta: named("temporal")}))
				}

				var left time.Duration
				for start := time.Now(); time.Since(start) < 10*time.Minute; {
					result, err := f.reconciler.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(f.rollout)})
					require.NoError(t, err)
					time.Sleep(result.RequeueAfter)
					f.refresh(so)
					left = time.Until(so.Status.LastActiveTime.Add(5 * time.Minute))
					require.True(t, left > 0 || !c.held, "it ran out after %s", time.Since(start))
				}
				require.Equal(t, c.held, left > 0)
				require.LessOrEqual(t, left, errorHold)
			})
		})
	}
}

func TestHoldNeverShortensTheInitialCooldown(t *testing.T) {
	f := newFixture(t)
	f.reconcile(2)
	so := &kedav1alpha1.ScaledObject{ObjectMeta: named(f.deployment("v1").Name)}
	f.refresh(so)
	so.CreationTimestamp, f.scalerErr = metav1.Now(), errors.New("no answer")
	require.Positive(t, f.pass().holdCooldown(t.Context(), &objects{deployment: deploymentOf(3), scaledObject: so}))
	require.Nil(t, so.Status.LastActiveTime)
}
