package doctor

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

const fixLoop = "Check that Neaptide runs without --scaler-only, that it watches this namespace, and that a replica holds its Lease"

func (e *examination) checkRollout(r *stored.WorkerRollout) {
	subject := nameOf("WorkerRollout", r)
	switch stalled := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionStalled); {
	case r.Unreadable != nil:
		e.reportUnreadable("WorkerRollout", r, r.Unreadable)
	case len(r.Status.Conditions) == 0 && e.now.Sub(r.CreationTimestamp.Time) > firstLookTime:
		e.report(Problem, subject, "The rollout loop has never looked at it", fixLoop)
	case r.Status.ObservedGeneration < r.Generation:
		e.report(Warning, subject, "The rollout loop has not seen its latest spec", fixLoop)
	case stalled != nil:
		e.report(Warning, subject, "It is stalled: "+stalled.Reason, "Run: "+view.Command("status", r))
	}
	for _, v := range r.Status.Versions {
		if v.Degraded != nil {
			e.report(Problem, subject, v.Degraded.Message, "For more, run: "+view.Command("explain", r))
		}
		for _, pool := range v.Pools {
			for _, leftOut := range pool.LeftOutTriggers {
				e.report(Problem, subject, leftOut, "Correct the trigger. If its server was down, it is tried again within about an hour")
			}
			if pool.HeldReplicas > 0 {
				e.report(Note, subject, fmt.Sprintf("%d of the %d pods of Deployment %s stay only because a stop could cut a task short",
					pool.HeldReplicas, pool.Replicas, pool.Deployment), view.FreeHeldPods(r, v))
			}
		}
	}
	blocked := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionCleanupBlocked)
	if blocked != nil && v1alpha1.Reason(blocked.Reason) == v1alpha1.ReasonRevisionUnreadable {
		e.report(Warning, subject, blocked.Message, "Mend that ControllerRevision as the message says. Until then its build is not deleted")
	}
}
