package render

import (
	"cmp"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// Trigger returns what the scaler is told about the pool.
func (p Pool) Trigger() trigger.Trigger {
	t, scaling := trigger.Default(), p.Spec.Scaling
	t.Connection, t.Namespace = p.Connection.Name, p.Rollout.Spec.Temporal.Namespace
	t.DeploymentName, t.BuildID = p.Rollout.DeploymentName(), p.BuildID
	// A lone pool serves every queue that its workers poll, declared or not.
	if p.Shared {
		t.TaskQueues = p.Spec.TaskQueues
	} else {
		t.AwaitTaskQueues = p.Spec.TaskQueues
	}
	t.TargetQueueSize, t.TargetSlotUtilization = int64(scaling.TargetQueueSize), int64(scaling.TargetSlotUtilization)
	t.TargetBacklogAge, t.ScaleDownWindow = scaling.TargetBacklogAge.Value(), scaling.ScaleDownWindow.Value()
	t.AllowPacking, t.MinCount, t.Floor = scaling.AllowPacking, scaling.MinCount, p.Decision.Floor
	if limit := scaling.MaxScaleUp; limit != nil {
		t.MaxScaleUp = policy.Step{Pods: limit.Pods, Period: limit.Period.Value()}
	}
	t.RolloutTarget = policy.TargetNever
	if p.Decision.Target {
		t.RolloutTarget = policy.TargetAlways
	}
	return t
}

// ScaledObject returns the pool's ScaledObject. With an idle count of 0, KEDA goes straight between zero and
// the minimum, which is what makes a gang. The minimum and the cooldowns are for creation only: then the pacer sets them.
func (p Pool) ScaledObject() *kedav1alpha1.ScaledObject {
	meta := p.meta()
	meta.Annotations[v1alpha1.CooldownAnnotation] = p.Decision.Cooldown.String()
	// The pacer learns from KEDA's polls that a pool is idle, so a cooldown spans several.
	poll := int32(min(max(p.Decision.Cooldown/3/time.Second, 1), 30))
	return &kedav1alpha1.ScaledObject{
		ObjectMeta: meta,
		Spec: kedav1alpha1.ScaledObjectSpec{
			ScaleTargetRef:        &kedav1alpha1.ScaleTarget{Name: p.Name},
			IdleReplicaCount:      new(int32(0)),
			MinReplicaCount:       new(max(p.Decision.Floor, p.Spec.Scaling.MinCount)),
			MaxReplicaCount:       new(cmp.Or(p.Decision.Ceiling, p.Spec.Scaling.MaxReplicas)),
			PollingInterval:       new(poll),
			CooldownPeriod:        new(v1alpha1.HeldCooldownSeconds),
			InitialCooldownPeriod: new(v1alpha1.HeldCooldownSeconds),
			Advanced: &kedav1alpha1.AdvancedConfig{
				HorizontalPodAutoscalerConfig: &kedav1alpha1.HorizontalPodAutoscalerConfig{Behavior: p.behavior()},
			},
			Triggers: p.triggers(),
		},
	}
}

// behavior makes the HPA follow the scaler's count exactly. The scaler has the
// scale-down window.
func (p Pool) behavior() *autoscalingv2.HorizontalPodAutoscalerBehavior {
	rules := func(windowSeconds int32) *autoscalingv2.HPAScalingRules {
		return &autoscalingv2.HPAScalingRules{
			StabilizationWindowSeconds: &windowSeconds,
			Policies:                   []autoscalingv2.HPAScalingPolicy{{Type: autoscalingv2.PodsScalingPolicy, Value: 100_000, PeriodSeconds: 1}},
			Tolerance:                  new(resource.MustParse("0")),
		}
	}
	up := rules(0)
	if limit := p.Spec.Scaling.MaxScaleUp; limit != nil {
		// The scaler's own limit covers neither other triggers nor a ceiling that rises, and starts afresh with Neaptide.
		up.Policies[0].Value, up.Policies[0].PeriodSeconds = limit.Pods, int32((limit.Period.Value()+time.Second-1)/time.Second)
	}
	return &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleUp: up, ScaleDown: rules(p.scaleDownSeconds())}
}

func (p Pool) scaleDownSeconds() int32 {
	var window time.Duration
	if !p.Spec.Scaling.AllowPacking {
		// This spans one of the HPA's 15 s cycles, in which pod deletion costs are set.
		window = 16 * time.Second
	}
	if len(p.Decision.Triggers) > 0 {
		// Other triggers have no window but this one.
		window = min(max(p.Spec.Scaling.ScaleDownWindow.Value(), window), time.Hour)
	}
	return int32(window / time.Second)
}

func (p Pool) triggers() []kedav1alpha1.ScaleTriggers {
	own := kedav1alpha1.ScaleTriggers{Type: "external-push", Name: v1alpha1.TriggerName, Metadata: p.Trigger().Metadata()}
	own.Metadata["scalerAddress"] = p.Scaler.Address
	if p.Scaler.TLS {
		own.Metadata["enableTLS"] = "true"
	}
	if name := p.Scaler.Authentication; name != "" {
		own.AuthenticationRef = &kedav1alpha1.AuthenticationRef{Name: name, Kind: "ClusterTriggerAuthentication"}
	}
	triggers := []kedav1alpha1.ScaleTriggers{own}
	for _, t := range p.Decision.Triggers {
		triggers = append(triggers, extraTrigger(t))
	}
	return triggers
}

func extraTrigger(t v1alpha1.Trigger) kedav1alpha1.ScaleTriggers {
	extra := kedav1alpha1.ScaleTriggers{
		Type: t.Type, Name: t.Name, Metadata: t.Metadata, MetricType: t.MetricType, UseCachedMetrics: t.UseCachedMetrics,
	}
	if ref := t.AuthenticationRef; ref != nil {
		extra.AuthenticationRef = &kedav1alpha1.AuthenticationRef{Name: ref.Name, Kind: ref.Kind}
	}
	return extra
}

// ExtraTriggers returns the user's triggers that a pool's ScaledObject has.
func ExtraTriggers(so *kedav1alpha1.ScaledObject) (extras []v1alpha1.Trigger) {
	for _, t := range so.Spec.Triggers {
		extra := v1alpha1.Trigger{Type: t.Type, Name: t.Name, Metadata: t.Metadata, MetricType: t.MetricType, UseCachedMetrics: t.UseCachedMetrics}
		if ref := t.AuthenticationRef; ref != nil {
			extra.AuthenticationRef = &v1alpha1.AuthenticationRef{Name: ref.Name, Kind: ref.Kind}
		}
		if t.Name != v1alpha1.TriggerName {
			extras = append(extras, extra)
		}
	}
	return extras
}
