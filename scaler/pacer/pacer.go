package pacer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/neaptide-dev/neaptide/internal/fair"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

const (
	fieldManager = "neaptide-pacer"
	// whileAwake is how often an awake pool is looked at with no event.
	whileAwake = 30 * time.Second
)

// Sizer gives the scaler's present answer for a trigger.
type Sizer interface {
	Peek(request scaler.Request) scaler.Report
}

// Pacer paces the ScaledObjects that have v1alpha1.CooldownAnnotation. It runs in the leader. Set its exported fields first.
type Pacer struct {
	// Client reads from a cache.
	Client client.Client
	Sizer  Sizer

	gate fair.Gate
	// memories holds a *memory for each awake pool, by types.NamespacedName. Passes of one pool never overlap.
	memories sync.Map
}

type memory struct {
	troubledAt, nudgedAt time.Time
	// troubled is set if the last look found trouble, which may have lasted until this one.
	troubled bool
}

// Setup adds the pacer to a manager. It returns the function that starts its watch on ScaledObjects, for when the cluster has those.
func (p *Pacer) Setup(mgr ctrl.Manager) (watchKEDA func() error, err error) {
	p.gate.Reconciler, p.gate.Lanes = p, namespaceLane
	built, err := ctrl.NewControllerManagedBy(mgr).Named("pacer").WatchesRawSource(&p.gate).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: 32,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 5*time.Second),
		}).
		Build(&p.gate)
	if err != nil {
		return nil, fmt.Errorf("build the pacer: %w", err)
	}
	// A pool's Deployment has the name of its ScaledObject.
	itself := &handler.EnqueueRequestForObject{}
	return func() error {
		return errors.Join(
			built.Watch(source.Kind[client.Object](mgr.GetCache(), &stored.ScaledObject{}, itself, predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
				return Matters(e.ObjectOld, e.ObjectNew)
			}})),
			built.Watch(source.Kind[client.Object](mgr.GetCache(), &appsv1.Deployment{}, itself, predicate.GenerationChangedPredicate{})))
	}, nil
}

func namespaceLane(_ context.Context, request reconcile.Request) []fair.Lane {
	return []fair.Lane{{Name: request.Namespace, Width: 4}}
}

// Matters reports whether a change to a ScaledObject can change its pace. KEDA writes the rest at every poll.
func Matters(before, after client.Object) bool {
	a, ok1 := before.(*stored.ScaledObject)
	b, ok2 := after.(*stored.ScaledObject)
	return ok1 && ok2 && (a.Generation != b.Generation || a.Annotations[v1alpha1.CooldownAnnotation] != b.Annotations[v1alpha1.CooldownAnnotation] ||
		isFailing(a) != isFailing(b) || mayBeActive(a) != mayBeActive(b))
}

// ScaleChanged has the report's ScaledObject looked at. It does not block.
func (p *Pacer) ScaleChanged(report scaler.Report) {
	if report.Trigger.Connection != "" {
		p.gate.Add(reconcile.Request{NamespacedName: types.NamespacedName{Namespace: report.Ref.Namespace, Name: report.Ref.Name}})
	}
}

// RequestOf returns what KEDA asks about a rollout's ScaledObject, unless our trigger was edited out of it.
func RequestOf(so *stored.ScaledObject) (scaler.Request, bool) {
	for _, t := range so.Spec.Triggers {
		if t.Name != v1alpha1.TriggerName {
			continue
		}
		if parsed, err := trigger.Parse(t.Metadata); err == nil && parsed.Connection != "" {
			return scaler.Request{Ref: scaler.Ref{Namespace: so.Namespace, Name: so.Name}, Trigger: parsed}, true
		}
	}
	return scaler.Request{}, false
}

// Reconcile paces one ScaledObject.
func (p *Pacer) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	so, d := &stored.ScaledObject{}, &appsv1.Deployment{}
	err := p.Client.Get(ctx, key.NamespacedName, so)
	if err == nil && so.Spec.ScaleTargetRef != nil {
		err = p.Client.Get(ctx, client.ObjectKey{Namespace: so.Namespace, Name: so.Spec.ScaleTargetRef.Name}, d)
	}
	request, ours := RequestOf(so)
	cooldown, unpaced := time.ParseDuration(so.Annotations[v1alpha1.CooldownAnnotation])
	if err != nil || !ours || unpaced != nil || d.Name == "" || so.DeletionTimestamp != nil {
		p.memories.Delete(key.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}

	report := p.Sizer.Peek(request)
	seen := observe(so, d, report, cooldown)
	remembered := p.recall(key.NamespacedName, seen)
	seen.troubledAt, seen.nudgedAt = remembered.troubledAt, remembered.nudgedAt
	decided := decide(time.Now(), seen)
	if decided.nudge {
		remembered.nudgedAt = time.Now()
	}

	if err := p.set(ctx, so, decided, cooldown); apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: time.Second}, nil // The cache is behind.
	} else if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	if seen.replicas == 0 && decided.minimum == seen.floor {
		p.memories.Delete(key.NamespacedName)
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: min(cmp.Or(decided.recheck, whileAwake), whileAwake)}, nil
}

func observe(so *stored.ScaledObject, d *appsv1.Deployment, report scaler.Report, cooldown time.Duration) pool {
	ceiling := so.GetHPAMaxReplicas()
	return pool{
		cooldown: cooldown, floor: min(max(report.Trigger.Floor, report.Trigger.MinCount), ceiling), ceiling: ceiling, step: report.Trigger.MaxScaleUp.Pods,
		minimum: ptr.Deref(so.Spec.MinReplicaCount, 0), replicas: ptr.Deref(d.Spec.Replicas, 1),
		failing: isFailing(so), active: mayBeActive(so), lastActive: cmp.Or(so.Status.LastActiveTime, &so.CreationTimestamp).Time,
		lacksMetric: so.Status.HpaName != "" && !slices.ContainsFunc(so.Status.ExternalMetricNames, isOfFirstTrigger),
		unknown:     report.Err != nil, pods: report.Decision.Pods, load: report.Decision.Load,
	}
}

// isOfFirstTrigger takes the name of a metric. In a rollout's ScaledObject, the first trigger is ours.
func isOfFirstTrigger(metric string) bool { return strings.HasPrefix(metric, "s0-") }

func isFailing(so *stored.ScaledObject) bool {
	return !so.Has(kedav1alpha1.ConditionReady, metav1.ConditionTrue)
}

// mayBeActive is also true before KEDA's first poll.
func mayBeActive(so *stored.ScaledObject) bool {
	return !so.Has(kedav1alpha1.ConditionActive, metav1.ConditionFalse)
}

// recall notes trouble. A pool that is new to this process may have had some just before.
func (p *Pacer) recall(key types.NamespacedName, seen pool) *memory {
	value, _ := p.memories.LoadOrStore(key, &memory{troubled: true})
	m, _ := value.(*memory)
	troubled := seen.failing || seen.unknown
	if m.troubled || troubled {
		m.troubledAt = time.Now()
	}
	m.troubled = troubled
	return m
}

// set writes only a change. The lock makes sure that, since the ScaledObject was
// read, KEDA has seen no work and the rollout loop has not lowered the maximum.
func (p *Pacer) set(ctx context.Context, so *stored.ScaledObject, decided pace, cooldown time.Duration) error {
	seconds := v1alpha1.HeldCooldownSeconds
	if decided.sleep {
		seconds = int32(min(cooldown/time.Second, time.Duration(seconds)))
	}
	before := so.DeepCopy()
	so.Spec.MinReplicaCount, so.Spec.CooldownPeriod, so.Spec.InitialCooldownPeriod = &decided.minimum, &seconds, &seconds
	if decided.nudge {
		so.Spec.InitialCooldownPeriod = new(seconds - 1) // The next pass takes this back.
	}
	if reflect.DeepEqual(before.Spec, so.Spec) {
		return nil
	}
	var options []client.MergeFromOption
	if decided.sleep || decided.minimum > ptr.Deref(before.Spec.MinReplicaCount, 0) {
		options = append(options, client.MergeFromWithOptimisticLock{})
	}
	return p.Client.Patch(ctx, so, client.MergeFromWithOptions(before, options...), client.FieldOwner(fieldManager))
}
