package model

import (
	"slices"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

const (
	hpaPeriod = 15 * time.Second
	// wrongFirstPoll is how often KEDA's first poll after an edit counts as inactive. It was measured as 8%.
	wrongFirstPoll = 0.25
	// wrongFailedPoll is how often a poll that fails does so. The real one must meet a query of the HPA, which is far rarer.
	wrongFailedPoll = 0.1
)

// autoscaler plays KEDA and the HPA for one ScaledObject with a push trigger.
type autoscaler struct {
	world *World
	so    *stored.ScaledObject

	generation         int64
	nextPoll, nextSync time.Time
	pushed             bool
	// advice is what the HPA wanted within its scale-down window.
	advice []advice
	// steps are the changes that the HPA has made within the last half hour, which is the longest period of a policy.
	steps []advice
}

type advice struct {
	at   time.Time
	pods int32
}

func (w *World) scaledObjectStored(so *stored.ScaledObject) {
	if i := slices.IndexFunc(w.autoscalers, func(a *autoscaler) bool { return a.so.UID == so.UID }); i >= 0 {
		w.autoscalers[i].so = so
	} else {
		w.autoscalers = append(w.autoscalers, &autoscaler{world: w, so: so, nextSync: time.Now().Add(hpaPeriod)})
	}
}

func seconds(n *int32, otherwise int32) time.Duration {
	return time.Duration(ptr.Deref(n, otherwise)) * time.Second
}

func (a *autoscaler) target() *appsv1.Deployment {
	return Get[*appsv1.Deployment](a.world.API, a.so.Namespace, a.so.Spec.ScaleTargetRef.Name)
}

func (a *autoscaler) replicas() int32 { return ptr.Deref(a.target().Spec.Replicas, 1) }
func (a *autoscaler) minimum() int32  { return ptr.Deref(a.so.Spec.MinReplicaCount, 0) }

func (a *autoscaler) scale(actor Actor, replicas int32) {
	if before := a.target(); replicas != a.replicas() {
		set(a.world.API, actor, before, func(d *appsv1.Deployment) {
			d.Spec.Replicas = &replicas
			recordScale(before, d)
		})
	}
}

func (a *autoscaler) tick() {
	if a.target() == nil {
		return
	}
	if a.world.KEDADown || a.world.ClusterDown {
		// It starts afresh. The real one acts on an edit within milliseconds, so none waits for the outage to end.
		a.generation = 0
	} else {
		a.runKEDA()
	}
	if !a.world.ClusterDown && a.so.Status.HpaName != "" && !time.Now().Before(a.nextSync) {
		a.nextSync = time.Now().Add(hpaPeriod)
		a.runHPA()
	}
}

func (a *autoscaler) runKEDA() {
	if a.so.Status.HpaName == "" {
		set(a.world.API, KEDA, a.so, func(so *stored.ScaledObject) {
			so.Status.HpaName, so.Status.ExternalMetricNames = "keda-hpa-"+so.Name, []string{"s0-pods"}
		})
	}
	edited := a.generation != 0 && a.generation != a.so.Generation
	if a.generation != a.so.Generation {
		a.generation, a.nextPoll, a.pushed = a.so.Generation, time.Now(), false
	}
	pods, err := a.world.Ask(a.so)
	active := err == nil && pods > 0
	if !time.Now().Before(a.nextPoll) {
		a.nextPoll = time.Now().Add(seconds(a.so.Spec.PollingInterval, 30))
		switch {
		case a.so.NeedToForceActivation():
			a.force(err)
		case edited && a.world.misreads(wrongFirstPoll), err != nil && a.world.misreads(wrongFailedPoll):
			a.world.Misreading = true
			a.deactivate()
			a.world.Misreading = false
		case active:
			a.activate()
		case err == nil:
			a.deactivate()
		default:
			a.report(metav1.ConditionFalse, metav1.ConditionFalse)
		}
	}
	if active && !a.pushed {
		a.activate()
	}
	a.pushed = active
}

func (w *World) misreads(odds float64) bool { return !w.NeverMisreads && w.random.Float64() < odds }

// report writes the two conditions, if they have changed.
func (a *autoscaler) report(ready, active metav1.ConditionStatus) {
	conditions := kedav1alpha1.Conditions{{Type: kedav1alpha1.ConditionReady, Status: ready}, {Type: kedav1alpha1.ConditionActive, Status: active}}
	if !slices.Equal(conditions, a.so.Status.Conditions) {
		reported := *a.so
		reported.Status.Conditions = conditions
		a.world.API.store(KEDA, a.so, &reported)
	}
}

func (a *autoscaler) activate() {
	a.report(metav1.ConditionTrue, metav1.ConditionTrue)
	if last := a.so.Status.LastActiveTime; last == nil || !last.Equal(new(now())) {
		// This is the most frequent write of all, so it shares what it leaves alone with the stored object.
		active := *a.so
		active.Status.LastActiveTime = new(now())
		a.world.API.store(KEDA, a.so, &active)
	}
	if a.replicas() == 0 || (a.so.Spec.IdleReplicaCount != nil && a.replicas() < a.minimum()) {
		a.scale(KEDA, max(a.minimum(), 1))
	}
}

// force is a poll under the annotation force-activation. One that fails wakes the pool too, but does not restart the cooldown.
func (a *autoscaler) force(err error) {
	if err == nil || a.replicas() == 0 {
		a.activate()
	} else {
		a.report(metav1.ConditionUnknown, metav1.ConditionTrue)
	}
}

// deactivate counts the cooldown from the last active answer, however many errors came since.
func (a *autoscaler) deactivate() {
	a.report(metav1.ConditionTrue, metav1.ConditionFalse)
	spec, last := a.so.Spec, a.so.Status.LastActiveTime
	switch {
	case spec.IdleReplicaCount == nil && a.minimum() > 0:
		a.scale(KEDA, max(a.replicas(), a.minimum()))
	case last == nil && time.Since(a.so.CreationTimestamp.Time) < seconds(spec.InitialCooldownPeriod, 0):
	case last == nil || time.Since(last.Time) >= seconds(spec.CooldownPeriod, 300): // A real poll comes a moment after its step.
		a.scale(KEDA, 0)
	}
}

// runHPA has no tolerance, and no limit on a step but a policy for so many more pods.
func (a *autoscaler) runHPA() {
	replicas, least, most := a.replicas(), max(a.minimum(), 1), ptr.Deref(a.so.Spec.MaxReplicaCount, 100)
	if replicas == 0 {
		return
	}
	if replicas < least || replicas > most {
		a.step(min(max(replicas, least), most))
		return
	}
	pods, err := a.world.Ask(a.so)
	if err != nil || a.world.KEDADown {
		return
	}
	window := 5 * time.Minute
	if advanced := a.so.Spec.Advanced; advanced != nil {
		behavior := advanced.HorizontalPodAutoscalerConfig.Behavior
		window = seconds(behavior.ScaleDown.StabilizationWindowSeconds, 300)
		if up := behavior.ScaleUp; up != nil {
			most = min(most, max(replicas, a.sizeBefore(seconds(&up.Policies[0].PeriodSeconds, 0))+up.Policies[0].Value))
		}
	}
	if a.advice == nil {
		a.advice = []advice{{time.Now(), replicas}}
	}
	a.advice = append(slices.DeleteFunc(a.advice, func(old advice) bool { return time.Since(old.at) >= window }), advice{time.Now(), pods})
	wanted := pods
	for _, old := range a.advice {
		wanted = max(wanted, min(old.pods, replicas))
	}
	a.step(min(max(wanted, least), most))
}

func (a *autoscaler) step(replicas int32) {
	if change := replicas - a.replicas(); change != 0 {
		a.steps = append(slices.DeleteFunc(a.steps, func(old advice) bool { return time.Since(old.at) > 30*time.Minute }), advice{time.Now(), change})
		a.scale(HPA, replicas)
	}
}

// sizeBefore takes back the HPA's own steps within a period. It knows nothing of those that KEDA or a person has made.
func (a *autoscaler) sizeBefore(period time.Duration) int32 {
	size := a.replicas()
	for _, s := range a.steps {
		if time.Since(s.at) < period {
			size -= s.pods
		}
	}
	return size
}
