package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// DefaultCooldownSeconds is KEDA's.
const DefaultCooldownSeconds = 300

// Scaled is a ScaledObject with what it scales. An object that could not be read is nil, and Unread says why.
type Scaled struct {
	ScaledObject *stored.ScaledObject
	Deployment   *appsv1.Deployment
	HPA          *autoscalingv2.HorizontalPodAutoscaler
	Unread       []error

	// pool is nil unless a rollout has it.
	pool *v1alpha1.PoolStatus
}

func (s Scaled) lines(now time.Time) []line {
	lines := []line{{"Size", s.size()}}
	if s.ScaledObject != nil {
		lines = append(lines, line{"Answer", s.answer(now)}, line{"Waiting", s.waiting()}, line{"Cap", s.cap()}, line{"Awake", s.awake(now)}, line{"KEDA", s.keda()})
	}
	for _, leftOut := range ptr.Deref(s.pool, v1alpha1.PoolStatus{}).LeftOutTriggers {
		lines = append(lines, line{"Trigger", leftOut})
	}
	for _, err := range s.Unread {
		lines = append(lines, line{"Unknown", err.Error()})
	}
	return lines
}

// replicas also reports whether they are known.
func (s Scaled) replicas() (int32, bool) {
	switch {
	case s.Deployment != nil:
		return ptr.Deref(s.Deployment.Spec.Replicas, 1), true
	case s.pool != nil:
		return s.pool.Replicas, true
	case s.HPA != nil:
		return s.HPA.Status.CurrentReplicas, true
	}
	return 0, false
}

func (s Scaled) isPlainAsleep() bool {
	_, answered := v1alpha1.ScalerAnswerOf(s.ScaledObject.Annotations)
	replicas, _ := s.replicas()
	state := s.ScaledObject.State()
	return replicas == 0 && !answered && state.HasHPA && state.Error == "" && !s.isActive()
}

func (s Scaled) isActive() bool {
	return s.ScaledObject.Has(kedav1alpha1.ConditionActive, metav1.ConditionTrue)
}

func (s Scaled) size() (text string) {
	switch replicas, known := s.replicas(); {
	case s.Deployment != nil:
		text = fmt.Sprintf("Deployment %s has %d of %d pods ready", s.Deployment.Name, s.Deployment.Status.ReadyReplicas, replicas)
	case s.pool != nil:
		text = fmt.Sprintf("Deployment %s has %d of %d pods ready", s.pool.Deployment, s.pool.ReadyReplicas, replicas)
	case known:
		text = "The HPA counts " + pods(replicas)
	}
	if s.pool != nil {
		text += ": " + inWords(poolReasons, v1alpha1.PoolReason(s.pool.Reason))
	}
	return text
}

func (s Scaled) answer(now time.Time) string {
	a, found := v1alpha1.ScalerAnswerOf(s.ScaledObject.Annotations)
	switch isOurs := func(t kedav1alpha1.ScaleTriggers) bool { return trigger.IsOurs(t.Type, t.Metadata) }; {
	case !slices.ContainsFunc(s.ScaledObject.Spec.Triggers, isOurs):
		return "None, as it has no trigger of Neaptide's"
	case found && a.Reason == "":
		return fmt.Sprintf("As of %s ago, KEDA gets an error, and so holds the count: %s", ago(now, a.At), a.Message)
	case found:
		return fmt.Sprintf("As of %s ago, Neaptide asks for %s: %s", ago(now, a.At), pods(a.Pods), a.Message)
	case s.ScaledObject.State().Error != "":
		return "Neaptide has noted none"
	case s.isActive():
		return "Neaptide has noted no work. It notes new work after 5s"
	}
	return "Neaptide asks for no pods: no task is waiting or running"
}

func (s Scaled) waiting() string {
	a, _ := v1alpha1.ScalerAnswerOf(s.ScaledObject.Annotations)
	var queues []string
	for _, q := range a.Waiting {
		queues = append(queues, fmt.Sprintf("%s tasks on %q: %d", q.Type, q.TaskQueue, q.Tasks))
	}
	return strings.Join(queues, "; ")
}

// cap names the setting that keeps the size below the answer, if one does.
func (s Scaled) cap() string {
	a, _ := v1alpha1.ScalerAnswerOf(s.ScaledObject.Annotations)
	most, setting := s.ScaledObject.GetHPAMaxReplicas(), "maxReplicaCount"
	switch {
	case s.pool != nil && v1alpha1.PoolReason(s.pool.Reason) == v1alpha1.PoolMaxTotalReplicas:
		setting = "Its part of scaling.maxTotalReplicas"
	case s.ScaledObject.Annotations[v1alpha1.RolloutAnnotation] != "":
		setting = "scaling.maxReplicas"
	}
	if a.Pods <= most {
		return ""
	}
	return fmt.Sprintf("%s holds it at %d, of the %d that it needs", setting, most, a.Pods)
}

// awake says what keeps the last pod, and for how long.
func (s Scaled) awake(now time.Time) string {
	so := s.ScaledObject
	a, found := v1alpha1.ScalerAnswerOf(so.Annotations)
	cooldown, err := time.ParseDuration(so.Annotations[v1alpha1.CooldownAnnotation])
	if err != nil {
		cooldown = time.Duration(ptr.Deref(so.Spec.CooldownPeriod, DefaultCooldownSeconds)) * time.Second
	}
	lastActive, state := cmp.Or(so.Status.LastActiveTime, &so.CreationTimestamp).Time, so.State()
	switch replicas, _ := s.replicas(); {
	case replicas == 0:
		return ""
	case state.NoShrink != "":
		return "Until you remove the annotation " + state.NoShrink
	case so.Spec.IdleReplicaCount == nil && ptr.Deref(so.Spec.MinReplicaCount, 0) > 0:
		return fmt.Sprintf("Always, as minReplicaCount is %d", *so.Spec.MinReplicaCount)
	case found && a.Pods > 0:
		return fmt.Sprintf("The rule %s has kept it for %s. It sleeps %s after the answer falls to 0", a.Reason, ago(now, a.Since), duration.HumanDuration(cooldown))
	case state.Error != "":
		return "Until KEDA can tell whether it has work"
	case s.isActive():
		return fmt.Sprintf("A trigger is active. It sleeps %s after none is", duration.HumanDuration(cooldown))
	case now.Sub(lastActive) < cooldown:
		return fmt.Sprintf("It has been idle for %s, and sleeps in %s", ago(now, lastActive), duration.HumanDuration(cooldown-now.Sub(lastActive)))
	}
	return fmt.Sprintf("It has been idle for %s, past its cooldown of %s. If that lasts, check that KEDA's operator and Neaptide run", ago(now, lastActive), duration.HumanDuration(cooldown))
}

// keda says what became of the answer.
func (s Scaled) keda() string {
	state := s.ScaledObject.State()
	switch replicas, _ := s.replicas(); {
	case state.NoGrowth != "" || state.NoShrink != "":
		return "Paused by the annotation " + cmp.Or(state.NoGrowth, state.NoShrink)
	case state.Error != "":
		return "Not ready: " + state.Error
	case !state.HasHPA:
		return "It has not taken up the ScaledObject. Check that its operator runs and watches this namespace"
	case !s.isActive():
		return "It finds no trigger active"
	case s.HPA == nil || replicas == 0:
		return "It finds a trigger active"
	}
	text := fmt.Sprintf("It finds a trigger active, and its HPA wants %s", pods(s.HPA.Status.DesiredReplicas))
	for _, c := range s.HPA.Status.Conditions {
		if unusual := (c.Type == autoscalingv2.ScalingLimited) == (c.Status == corev1.ConditionTrue); unusual || strings.HasSuffix(c.Reason, "Stabilized") {
			text += ": " + c.Message
		}
	}
	return text
}

func pods(n int32) string {
	if n == 1 {
		return "1 pod"
	}
	return fmt.Sprint(n, " pods")
}

func ago(now, then time.Time) string { return duration.HumanDuration(max(now.Sub(then), 0)) }
