package convert

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

const leastCooldown = 5 * time.Second

type scaledObjectSpec struct {
	ScaleTargetRef runtime.RawExtension `json:"scaleTargetRef"`
	// PollingInterval is moot: Neaptide pushes each wake.
	PollingInterval  int32              `json:"pollingInterval"`
	CooldownPeriod   *int32             `json:"cooldownPeriod"`
	IdleReplicaCount *int32             `json:"idleReplicaCount"`
	MinReplicaCount  int32              `json:"minReplicaCount"`
	MaxReplicaCount  *int32             `json:"maxReplicaCount"`
	Triggers         []v1alpha1.Trigger `json:"triggers"`
	Advanced         struct {
		HPA struct {
			Behavior behavior `json:"behavior"`
		} `json:"horizontalPodAutoscalerConfig"`
	} `json:"advanced"`
}

func (c *converter) applyScaledObject(d Document, object []byte, g *group) error {
	old, err := decodeInner[scaledObjectSpec](c, d, object)
	if err != nil {
		return err
	}
	scaling := g.Scaling
	scaling.MinReplicas, scaling.MaxReplicas = old.MinReplicaCount, ptr.Deref(old.MaxReplicaCount, 100)
	if old.IdleReplicaCount != nil {
		scaling.MinReplicas, scaling.MinCount = *old.IdleReplicaCount, old.MinReplicaCount
	}
	if old.CooldownPeriod != nil {
		cooldown := time.Duration(*old.CooldownPeriod) * time.Second
		if scaling.Cooldown = v1alpha1.NewDuration(max(cooldown, leastCooldown)); cooldown < leastCooldown {
			c.noteLost(d, "%sspec.cooldownPeriod. The least cooldown is %s", templatePath, leastCooldown)
		}
	}
	old.Advanced.HPA.Behavior.apply(scaling)

	for i, t := range old.Triggers {
		path := fmt.Sprintf("%sspec.triggers[%d]", templatePath, i)
		switch {
		case t.Type == temporalType || trigger.IsOurs(t.Type, t.Metadata):
			if err := c.applyBacklogTrigger(d, path, t, g); err != nil {
				return err
			}
		case slices.ContainsFunc(slices.Collect(maps.Values(t.Metadata)), func(value string) bool { return strings.Contains(value, "{{") }):
			c.noteLost(d, "%s, of type %s. Neaptide fills in no {{...}} tokens", path, t.Type)
		default:
			scaling.Triggers = append(scaling.Triggers, t)
			c.note(d, "%s, of type %s, now scales only the Current version", path, t.Type)
		}
	}
	return c.applyScaleUp(d, templatePath+"spec.advanced.horizontalPodAutoscalerConfig.behavior.scaleUp", old.Advanced.HPA.Behavior.ScaleUp, scaling)
}

// applyBacklogTrigger takes over the settings of KEDA's temporal scaler, or of Neaptide's own trigger.
func (c *converter) applyBacklogTrigger(d Document, path string, old v1alpha1.Trigger, g *group) error {
	metadata := old.Metadata
	if old.Type == temporalType {
		// The rollout and its connection say all that the other keys do.
		metadata = map[string]string{"connection": "any", "workerDeploymentName": "any", "workerDeploymentBuildId": "any"}
		for _, key := range []string{"taskQueue", "queueTypes", "targetQueueSize", "activationTargetQueueSize", "includeRunningWorkflowCount"} {
			if value, ok := asKEDAReads(old.Metadata)[key]; ok {
				metadata[key] = value
			}
		}
	}
	t, err := trigger.ParseWritten(metadata)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if t.ActivationTargetQueueSize > 0 {
		c.noteLost(d, "%s.metadata.activationTargetQueueSize. Any task wakes a version", path)
	}
	if t.IncludeRunningWorkflowCount {
		c.noteLost(d, "%s.metadata.includeRunningWorkflowCount. Running tasks keep their pods, and a workflow that only waits keeps none", path)
	}
	if len(t.QueueTypes) > 0 && (!slices.Contains(t.QueueTypes, temporal.Workflow) || !slices.Contains(t.QueueTypes, temporal.Activity)) {
		c.noteLost(d, "%s.metadata.queueTypes. Tasks of every type count", path)
	}
	if old.Metadata["taskQueueFromEnv"] != "" && old.Metadata["taskQueue"] == "" {
		c.noteLost(d, "%s.metadata.taskQueueFromEnv. Every queue that a version polls counts, unless taskQueues names some", path)
		t.TaskQueues = nil // They are a stand-in.
	}
	g.TaskQueues = slices.Compact(slices.Sorted(slices.Values(slices.Concat(g.TaskQueues, t.TaskQueues, t.AwaitTaskQueues))))
	applySettings(t.Settings, g.Scaling)
	return nil
}

// applySettings merges in one trigger. Of several, the most eager counts.
func applySettings(s policy.Settings, scaling *v1alpha1.Scaling) {
	defaults := policy.Defaults()
	if size := int32(s.TargetQueueSize); scaling.TargetQueueSize == 0 || size < scaling.TargetQueueSize {
		scaling.TargetQueueSize = size
	}
	if s.TargetSlotUtilization != defaults.TargetSlotUtilization {
		scaling.TargetSlotUtilization = int32(s.TargetSlotUtilization)
	}
	if s.TargetBacklogAge != defaults.TargetBacklogAge {
		scaling.TargetBacklogAge = v1alpha1.NewDuration(s.TargetBacklogAge)
	}
	if s.ScaleDownWindow != defaults.ScaleDownWindow && s.ScaleDownWindow > scaling.ScaleDownWindow.Value() {
		scaling.ScaleDownWindow = v1alpha1.NewDuration(s.ScaleDownWindow)
	}
	if step := s.MaxScaleUp; step.Pods > 0 {
		limitScaleUp(scaling, &v1alpha1.ScaleUpLimit{Pods: step.Pods, Period: v1alpha1.NewDuration(step.Period)})
	}
	if s.MinCount > 1 {
		scaling.MinCount = max(scaling.MinCount, s.MinCount)
	}
	scaling.MinReplicas, scaling.AllowPacking = max(scaling.MinReplicas, s.Floor), scaling.AllowPacking || s.AllowPacking
}
