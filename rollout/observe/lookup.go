package observe

import (
	"context"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// lookUp reads the work that an explain asks about.
func (o Observer) lookUp(ctx context.Context, reader temporalReader, question v1alpha1.Question) (found plan.Lookup, err error) {
	var ids []temporal.QueueID
	if name := question.TaskQueue; name != "" {
		ids = []temporal.QueueID{{Name: name, Type: temporal.Workflow}, {Name: name, Type: temporal.Activity}, {Name: name, Type: temporal.Nexus}}
	} else if found.Workflow, err = reader.client.DescribeWork(ctx, question.WorkflowID); err != nil {
		return found, err
	}
	for _, task := range found.Workflow.Tasks[:min(len(found.Workflow.Tasks), plan.TasksInAnswer)] {
		ids = append(ids, task.Queue)
	}
	found.Queues = map[temporal.QueueID]temporal.Queue{}
	for _, id := range ids {
		if found.Queues[id], err = reader.client.DescribeQueue(ctx, id, temporal.WithStats); err != nil {
			return found, err
		}
	}
	found.Wakers, err = o.wakers(ctx)
	return found, err
}
