package convert

import (
	"fmt"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

type hpaSpec struct {
	ScaleTargetRef runtime.RawExtension       `json:"scaleTargetRef"`
	MinReplicas    *int32                     `json:"minReplicas"`
	MaxReplicas    int32                      `json:"maxReplicas"`
	Metrics        []autoscalingv2.MetricSpec `json:"metrics"`
	Behavior       behavior                   `json:"behavior"`
}

type behavior struct {
	ScaleUp   scaleUpRules `json:"scaleUp"`
	ScaleDown struct {
		StabilizationWindowSeconds *int32 `json:"stabilizationWindowSeconds"`
	} `json:"scaleDown"`
}

// An HPA's defaults, where they differ from Neaptide's.
const (
	hpaWindowSeconds = 300
	hpaCPUPercent    = 80
)

func (b behavior) apply(scaling *v1alpha1.Scaling) {
	seconds := ptr.Deref(b.ScaleDown.StabilizationWindowSeconds, hpaWindowSeconds)
	scaling.ScaleDownWindow = v1alpha1.NewDuration(time.Duration(seconds) * time.Second)
}

func (c *converter) applyHPA(d Document, object []byte, g *group) error {
	old, err := decodeInner[hpaSpec](c, d, object)
	if err != nil {
		return err
	}
	g.Scaling.MinReplicas, g.Scaling.MaxReplicas = ptr.Deref(old.MinReplicas, 1), old.MaxReplicas
	old.Behavior.apply(g.Scaling)
	if len(old.Metrics) == 0 {
		target := autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(hpaCPUPercent))}
		old.Metrics = []autoscalingv2.MetricSpec{{Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: target}}}
	}
	for i, metric := range old.Metrics {
		if trigger, ok := resourceTrigger(metric); ok {
			g.Scaling.Triggers = append(g.Scaling.Triggers, trigger)
			c.note(d, "%s now scales only the Current version. The others are sized by their tasks", trigger.Type)
		} else {
			c.noteLost(d, "%sspec.metrics[%d], of type %s. Neaptide reads backlog and slots from Temporal; for any other metric, add to scaling.triggers",
				templatePath, i, metric.Type)
		}
	}
	return c.applyScaleUp(d, templatePath+"spec.behavior.scaleUp", old.Behavior.ScaleUp, g.Scaling)
}

// resourceTrigger gives KEDA's form of a CPU or memory metric.
func resourceTrigger(metric autoscalingv2.MetricSpec) (v1alpha1.Trigger, bool) {
	source := ptr.Deref(metric.ContainerResource, autoscalingv2.ContainerResourceMetricSource{})
	if metric.Resource != nil {
		source.Name, source.Target = metric.Resource.Name, metric.Resource.Target
	}
	trigger := v1alpha1.Trigger{Type: string(source.Name), MetricType: source.Target.Type, Metadata: map[string]string{}}
	if source.Container != "" {
		trigger.Metadata["containerName"] = source.Container
	}
	if target := source.Target; target.AverageUtilization != nil {
		trigger.Metadata["value"] = fmt.Sprint(*target.AverageUtilization)
	} else if target.AverageValue != nil {
		trigger.Metadata["value"] = target.AverageValue.String()
	}
	return trigger, (source.Name == corev1.ResourceCPU || source.Name == corev1.ResourceMemory) && trigger.Metadata["value"] != ""
}
