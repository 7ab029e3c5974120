package pacer

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

var (
	ordersRef    = scaler.Ref{Namespace: "shop", Name: "orders"}
	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errDown)
)

// shop is a user's ScaledObject over a Deployment of the pods a, b and c, with one replica of Neaptide.
type shop struct {
	// Client is the test's own, whose calls are not recorded.
	client.WithWatch
	*replica
	t *testing.T

	mu sync.Mutex // guards the fields below
	// calls are those of all replicas, such as "patch Pod a".
	calls []string
	// refuse may fail a call.
	refuse func(ctx context.Context, call string) error
}

// replica is a running Keeper, with a scaler whose reports the test sets.
type replica struct {
	keeper *Keeper

	mu      sync.Mutex // guards the fields below
	reports []scaler.Report
	pool    evidence.Pool
}

func (r *replica) ReportsOf(ref scaler.Ref) []scaler.Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.reports), func(report scaler.Report) bool { return report.Ref != ref })
}

func (r *replica) SetPool(_ scaler.Ref, pool evidence.Pool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pool = pool
}

func (r *replica) shown() evidence.Pool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pool
}

// says changes the scaler's reports, and waits for the pass that follows.
func (r *replica) says(reports ...scaler.Report) {
	r.mu.Lock()
	r.reports, r.pool = reports, evidence.Pool{State: evidence.PoolPending}
	r.mu.Unlock()
	r.keeper.Notice(ordersRef)
	synctest.Wait()
}

func written(queue string) kedav1alpha1.ScaleTriggers {
	return kedav1alpha1.ScaleTriggers{Type: "external-push", Metadata: map[string]string{"scalerAddress": "neaptide:9090", "endpoint": "temporal:7233", "taskQueue": queue}}
}

// wantsOn is a report that the trigger of a queue wants some pods, and that the named ones must stay.
func wantsOn(queue string, pods int32, keep ...string) scaler.Report {
	parsed, err := trigger.Parse(written(queue).Metadata)
	report := scaler.Report{Request: scaler.Request{Ref: ordersRef, Trigger: parsed}, Err: err}
	report.Decision = policy.Decision{Pods: pods, Wanted: pods, Work: policy.Work{Pods: pods}}
	if pods == 0 {
		report.Decision.Reason = policy.ReasonIdle
	}
	for _, name := range keep {
		report.Decision.Keep = append(report.Decision.Keep, temporal.Origin{Host: name})
	}
	return report
}

func wants(pods int32, keep ...string) scaler.Report { return wantsOn("jobs", pods, keep...) }

func fails(err error) scaler.Report {
	report := wants(0)
	report.Err = err
	return report
}

func withShop(t *testing.T, test func(*testing.T, *shop)) {
	synctest.Test(t, func(t *testing.T) {
		so := &stored.ScaledObject{ScaledObject: kedav1alpha1.ScaledObject{ObjectMeta: named("orders"), Spec: kedav1alpha1.ScaledObjectSpec{
			ScaleTargetRef: &kedav1alpha1.ScaleTarget{Name: "worker"}, Triggers: []kedav1alpha1.ScaleTriggers{{Type: "cron"}, written("jobs")},
		}}}
		d := &appsv1.Deployment{ObjectMeta: named("worker"), Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(3)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "worker"}},
		}}
		s := &shop{t: t, WithWatch: fake.NewClientBuilder().WithScheme(stored.NewScheme()).WithObjects(so, d).Build()}
		for _, name := range []string{"a", "b", "c"} {
			s.addPod(name, func(*corev1.Pod) {})
		}
		s.replica = s.startReplica()
		s.takeCalls()
		test(t, s)
	})
}

func (s *shop) startReplica(namespaces ...string) *replica {
	r := &replica{}
	r.keeper = &Keeper{Scaler: r, Namespaces: namespaces, Log: slog.New(slog.DiscardHandler), Client: interceptor.NewClient(s.WithWatch, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
			return s.call(ctx, "get", o, key.Name, func() error { return c.Get(ctx, key, o) })
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			return s.call(ctx, "list", list, "", func() error { return c.List(ctx, list, options...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, _ ...client.PatchOption) error {
			return s.call(ctx, "patch", o, o.GetName(), func() error { return c.Patch(ctx, o, patch) })
		},
	})}
	run, err := r.keeper.Setup(s.t.Context())
	require.NoError(s.t, err)
	stopped := make(chan error)
	go func() { stopped <- run() }()
	s.t.Cleanup(func() { require.NoError(s.t, <-stopped) })
	synctest.Wait()
	return r
}

func (s *shop) call(ctx context.Context, verb string, subject any, name string, run func() error) error {
	_, kind, _ := strings.Cut(fmt.Sprintf("%T", subject), ".")
	call := strings.TrimSpace(verb + " " + kind + " " + name)
	s.mu.Lock()
	s.calls = append(s.calls, call)
	refuse := s.refuse
	s.mu.Unlock()
	if refuse != nil {
		if err := refuse(ctx, call); err != nil {
			return err
		}
	}
	return run()
}

// onCall lets a function fail the calls that begin with a text.
func (s *shop) onCall(prefix string, refuse func(context.Context) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refuse = func(ctx context.Context, call string) error {
		if strings.HasPrefix(call, prefix) {
			return refuse(ctx)
		}
		return nil
	}
}

func (s *shop) fail(prefix string, err error) {
	s.onCall(prefix, func(context.Context) error { return err })
}

// takeCalls returns the calls since the last, without the sweep's lists.
func (s *shop) takeCalls() (calls []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls, s.calls = s.calls, nil
	return slices.DeleteFunc(calls, func(call string) bool { return call == "list ScaledObjectList" })
}

func (s *shop) takeWrites() []string {
	return slices.DeleteFunc(s.takeCalls(), func(call string) bool { return !strings.HasPrefix(call, "patch") })
}

func (*shop) wait(span time.Duration) {
	time.Sleep(span)
	synctest.Wait()
}

func (s *shop) addPod(name string, edit func(*corev1.Pod)) {
	p := &corev1.Pod{ObjectMeta: named(name), Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}}
	p.Labels, p.Annotations = map[string]string{"app": "worker", appsv1.DefaultDeploymentUniqueLabelKey: "1"}, map[string]string{"team": "shop"}
	p.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "worker-1", Controller: new(true)}}
	edit(p)
	require.NoError(s.t, s.Create(s.t.Context(), p))
}

func change[O client.Object](s *shop, o O, edit func(O)) {
	require.NoError(s.t, s.Get(s.t.Context(), client.ObjectKeyFromObject(o), o))
	edit(o)
	require.NoError(s.t, s.Update(s.t.Context(), o))
}

func (s *shop) edit(edit func(*stored.ScaledObject)) { change(s, s.scaledObject(), edit) }

func (s *shop) scaleTo(replicas int32) {
	change(s, &appsv1.Deployment{ObjectMeta: named("worker")}, func(d *appsv1.Deployment) { d.Spec.Replicas = &replicas })
}

func (s *shop) scaledObject() *stored.ScaledObject {
	so := &stored.ScaledObject{}
	require.NoError(s.t, s.Get(s.t.Context(), client.ObjectKey(ordersRef), so))
	return so
}

func TestPoolAtRestCostsNoCalls(t *testing.T) {
	floor := wants(3)
	floor.Decision.Work.Pods = 0
	for name, c := range map[string]struct {
		replicas, minimum int32
		idle              *int32
		report            scaler.Report
	}{
		"asleep":              {0, 0, nil, wants(0)},
		"idle at its minimum": {3, 3, nil, wants(0)},
		"idle at its floor":   {3, 1, nil, floor},
		"at its idle count":   {3, 5, new(int32(3)), wants(0)},
	} {
		t.Run(name, func(t *testing.T) {
			withShop(t, func(t *testing.T, s *shop) {
				s.scaleTo(c.replicas)
				s.edit(func(so *stored.ScaledObject) {
					so.Spec.MinReplicaCount, so.Spec.IdleReplicaCount, so.Spec.Triggers = &c.minimum, c.idle, so.Spec.Triggers[1:]
				})
				s.says(c.report)
				require.Equal(t, evidence.PoolRead, s.shown().State)
				require.Len(t, s.shown().Pods, int(c.replicas))
				s.wait(time.Hour)
				require.Equal(t, []string{"get ScaledObject orders", "get Deployment worker", "list PodList"}[:2+min(c.replicas, 1)], s.takeCalls())
			})
		})
	}
}

func TestAwakePoolIsReadAgainAndNotWritten(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.says(wants(1, "b"))
		s.takeCalls()
		s.addPod("d", func(*corev1.Pod) {})
		s.wait(whileAwake)
		require.Len(t, s.shown().Pods, 4)
		s.wait(time.Hour)
		require.Empty(t, s.takeWrites())

		s.says()
		s.wait(time.Minute)
		s.takeCalls()
		s.wait(time.Hour)
		require.LessOrEqual(t, len(s.takeCalls()), 2*12, "once KEDA has stopped asking, only the sweep looks")
	})
}

func TestPoolIsUnreadableWhateverFails(t *testing.T) {
	hang := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	for name, arise := range map[string]func(*shop){
		"no ScaledObject":      func(s *shop) { require.NoError(s.t, s.Delete(s.t.Context(), s.scaledObject())) },
		"another trigger":      func(s *shop) { s.edit(func(so *stored.ScaledObject) { so.Spec.Triggers[1] = written("mail") }) },
		"no target":            func(s *shop) { s.edit(func(so *stored.ScaledObject) { so.Spec.ScaleTargetRef = nil }) },
		"an unknown kind":      func(s *shop) { s.edit(func(so *stored.ScaledObject) { so.Spec.ScaleTargetRef.Kind = "Other" }) },
		"no right to get":      func(s *shop) { s.fail("get Deployment", errForbidden) },
		"an outage":            func(s *shop) { s.fail("", errDown) },
		"a call that hangs":    func(s *shop) { s.onCall("list", hang) },
		"a namespace left out": func(s *shop) { s.replica = s.startReplica("bank") },
	} {
		t.Run(name, func(t *testing.T) {
			withShop(t, func(t *testing.T, s *shop) {
				arise(s)
				s.says(wants(1, "b"))
				s.wait(passTimeout)
				require.Equal(t, evidence.PoolUnreadable, s.shown().State)
				require.Equal(t, name == "an outage" || name == "a call that hangs", s.shown().Failing)
				require.NotContains(t, s.takeWrites(), "patch Pod b")
			})
		})
	}
}

func TestPoolIsReadOnceTheFaultEnds(t *testing.T) {
	for _, fault := range []error{errDown, errForbidden} {
		for _, call := range []string{"get ScaledObject", "get Deployment", "list"} {
			withShop(t, func(t *testing.T, s *shop) {
				s.fail(call, fault)
				s.says(wants(1, "b"))
				s.wait(10 * time.Minute)
				s.fail("", nil)
				s.wait(whileAwake)
				require.Equal(t, evidence.PoolRead, s.shown().State, "%s: %v", call, fault)
			})
		}
	}
}

func TestOneNamespaceCannotHoldUpAnother(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.onCall("get ScaledObject slow", func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		for i := range 500 {
			s.keeper.Notice(scaler.Ref{Namespace: "bank", Name: fmt.Sprint("slow-", i)})
		}
		s.says(wants(1, "b"))
		require.Equal(t, evidence.PoolRead, s.shown().State)
	})
}

func TestGrowthIsSeenSoonWithNoEvent(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.says(wants(4))
		s.scaleTo(4)
		s.wait(soon)
		require.EqualValues(t, 4, s.shown().Replicas)
	})
}
