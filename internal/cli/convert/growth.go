package convert

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apiresource "k8s.io/apimachinery/pkg/api/resource"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// maxPeriodSeconds is the longest period that an HPA allows a policy.
const maxPeriodSeconds = 1800

// hpaLeastStep is how many pods an HPA with no policies can always add at once.
const hpaLeastStep = 4

// mostReplicas is the most that a WorkerRollout allows.
const mostReplicas = 100_000

type scaleUpRules struct {
	StabilizationWindowSeconds int32                             `json:"stabilizationWindowSeconds"`
	SelectPolicy               autoscalingv2.ScalingPolicySelect `json:"selectPolicy"`
	Policies                   []autoscalingv2.HPAScalingPolicy  `json:"policies"`
	Tolerance                  apiresource.Quantity              `json:"tolerance"`
}

// step is the pods that a policy lets a version gain in its period.
type step struct{ pods, seconds int64 }

func (s step) compare(other step) int { return cmp.Compare(s.pods*other.seconds, other.pods*s.seconds) }

// firstStep returns the step that an HPA chooses at the least size that a version has while awake.
// Percentages allow more later, so this is the fastest fixed step that the policies always allow.
// For 50% or 2 pods a minute, whichever is more, a version of 6 to 30 pods gets 3 pods a minute.
func (r scaleUpRules) firstStep(least int32) step {
	var steps []step
	for _, p := range r.Policies {
		s := step{int64(p.Value), int64(p.PeriodSeconds)}
		if p.Type == autoscalingv2.PercentScalingPolicy {
			s.pods = min((int64(least)*s.pods+99)/100, 1<<31)
		}
		steps = append(steps, s)
	}
	if r.SelectPolicy == autoscalingv2.MinChangePolicySelect {
		return slices.MinFunc(steps, step.compare)
	}
	return slices.MaxFunc(steps, step.compare)
}

func (r scaleUpRules) check(path string) error {
	if !slices.Contains([]autoscalingv2.ScalingPolicySelect{"", autoscalingv2.MaxChangePolicySelect, autoscalingv2.MinChangePolicySelect, autoscalingv2.DisabledPolicySelect}, r.SelectPolicy) {
		return fmt.Errorf("%s.selectPolicy is %.100q: use Max, Min or Disabled", path, r.SelectPolicy)
	}
	for i, p := range r.Policies {
		if p.Type != autoscalingv2.PodsScalingPolicy && p.Type != autoscalingv2.PercentScalingPolicy || p.Value < 1 || p.PeriodSeconds < 1 || p.PeriodSeconds > maxPeriodSeconds {
			return fmt.Errorf("%s.policies[%d] is no policy of an HPA: give a type of Pods or Percent, a value above 0, and periodSeconds from 1 to %d", path, i, maxPeriodSeconds)
		}
	}
	return nil
}

// applyScaleUp carries an HPA's policies into maxScaleUp. The bounds of scaling must be set by now.
func (c *converter) applyScaleUp(d Document, path string, rules scaleUpRules, scaling *v1alpha1.Scaling) error {
	if err := rules.check(path); err != nil {
		return err
	}
	if rules.StabilizationWindowSeconds > 0 {
		c.noteLost(d, "%s.stabilizationWindowSeconds. A version grows as soon as it needs pods; scaling.maxScaleUp limits how fast", path)
	}
	if !rules.Tolerance.IsZero() {
		c.noteLost(d, "%s.tolerance. A version gets exactly the pods that it needs", path)
	}
	if rules.SelectPolicy == autoscalingv2.DisabledPolicySelect {
		c.noteLost(d, "%s.selectPolicy Disabled. To keep a version from growing, lower scaling.maxReplicas", path)
		return nil
	} else if len(rules.Policies) == 0 {
		if scaling.MaxScaleUp == nil && scaling.MaxReplicas > hpaLeastStep {
			c.note(d, "a burst now gets all of its pods at once, where an HPA at most doubles them every 15s. To slow that, set scaling.maxScaleUp")
		}
		return nil
	}
	s := rules.firstStep(max(scaling.MinReplicas, scaling.MinCount, 1))
	limit := &v1alpha1.ScaleUpLimit{Pods: int32(min(s.pods, int64(scaling.MaxReplicas))), Period: v1alpha1.NewDuration(time.Duration(s.seconds) * time.Second)}
	if limit.Pods < scaling.MaxReplicas {
		limitScaleUp(scaling, limit)
	}
	exact := len(rules.Policies) == 1 && rules.Policies[0].Type == autoscalingv2.PodsScalingPolicy
	switch {
	case exact:
	case limit.Pods < scaling.MaxReplicas:
		c.noteLost(d, "%s.policies, in part. scaling.maxScaleUp is one fixed step, so it has the one that they allow a version at its least size: %d in %s",
			path, limit.Pods, limit.Period.Value())
	case rules.SelectPolicy == autoscalingv2.MinChangePolicySelect:
		c.noteLost(d, "%s.policies. The slowest of them lets a version reach its maximum in one step, so scaling.maxScaleUp is not set", path)
	}
	return nil
}

// limitScaleUp keeps the slower of two limits.
func limitScaleUp(scaling *v1alpha1.Scaling, limit *v1alpha1.ScaleUpLimit) {
	rate := func(l *v1alpha1.ScaleUpLimit) float64 { return float64(l.Pods) / l.Period.Value().Seconds() }
	if scaling.MaxScaleUp == nil || rate(limit) < rate(scaling.MaxScaleUp) {
		scaling.MaxScaleUp = limit
	}
}

// boundTotal sets maxTotalReplicas where a template bounded the sum of its versions. Its maximum is for each
// version, so that is so only if it scaled none but Current and Ramping, of which there is one each.
func (c *converter) boundTotal(d Document, versionStatuses []string, scaling *v1alpha1.Scaling) {
	statuses := slices.Compact(slices.Sorted(slices.Values(versionStatuses)))
	if len(statuses) > 0 && !slices.ContainsFunc(statuses, func(s string) bool { return s != "Current" && s != "Ramping" }) {
		scaling.MaxTotalReplicas = int32(min(int64(len(statuses))*int64(scaling.MaxReplicas), mostReplicas))
		c.note(d, "it scaled at most %d of the versions, so scaling.maxTotalReplicas is %d", len(statuses), scaling.MaxTotalReplicas)
	} else if scaling.MaxScaleUp != nil {
		c.note(d, "its limits are for each version, as they were. To bound the pods of all versions together, set scaling.maxTotalReplicas")
	}
}
