package observe

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// wakers reads the namespace's ScaledObjects that belong to no rollout, with Neaptide's triggers or KEDA's own for Temporal.
func (o Observer) wakers(ctx context.Context) (wakers plan.Wakers, err error) {
	var list stored.ScaledObjectList
	others := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1alpha1.RolloutLabel, Operator: metav1.LabelSelectorOpDoesNotExist}}}
	if err := listSelected(ctx, o.Reader, o.Rollout.Namespace, others, &list); err != nil {
		return nil, fmt.Errorf("list ScaledObjects: %w", err)
	}
	for i := range list.Items {
		for _, written := range list.Items[i].Spec.Triggers {
			if written.Type != "temporal" && !trigger.IsOurs(written.Type, written.Metadata) {
				continue
			}
			t, err := trigger.ParseWritten(written.Metadata)
			onlyVersioned := t.DeploymentName == "" && t.SelectAllActive && !t.SelectUnversioned
			if err == nil && t.Namespace == o.Rollout.Spec.Temporal.Namespace && !onlyVersioned && !list.Items[i].NeedToBePausedByAnnotation() {
				wakers = append(wakers, t.Subject())
			}
		}
	}
	return wakers, nil
}

// wayBack looks for unversioned workers on a build's queues. What they have done in the past does not show that they are still there.
func (o Observer) wayBack(ctx context.Context, reader temporalReader, buildID string) (plan.Service, error) {
	service, err := reader.service(ctx, "", buildID)
	if err == nil {
		service.Wakers, err = o.wakers(ctx)
	}
	return service, err
}

// addSleepers adds the signs of unversioned workers that poll no more.
func (o Observer) addSleepers(ctx context.Context, reader temporalReader, service *plan.Service) (err error) {
	if service.Wakers, err = o.wakers(ctx); err != nil {
		return err
	}
	// This goes by name, since a new build may have registered only a queue's activities so far.
	for _, q := range slices.CompactFunc(slices.Clone(service.TargetQueues), func(a, b temporal.QueueID) bool { return a.Name == b.Name }) {
		outcomes, err := reader.client.CountOutcomes(ctx, temporal.Cohort{TaskQueues: []string{q.Name}})
		if err != nil {
			return err
		} else if outcomes.Completed > 0 {
			service.ServedBefore = append(service.ServedBefore, q.Name)
		}
	}
	return nil
}
