package frontend

import (
	"context"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// readOldStats replaces a version's statistics on server 1.29. There the usual
// call gives every version the backlog that is not pinned, and none its own.
// Only the deprecated enhanced mode tells the two apart.
//
//nolint:staticcheck // That mode's fields are deprecated.
func (c *Client) readOldStats(ctx context.Context, deploymentName, buildID string, report temporal.Version) error {
	types := map[string][]enumspb.TaskQueueType{}
	for id := range report.Queues {
		types[id.Name] = append(types[id.Name], queueTypes[id.Type])
	}
	// A version with traffic also answers for the tasks that are not pinned, which the server lists under no name.
	version := deploymentName + ":" + buildID
	backlogs := []string{version}
	if report.Status.GetsTraffic() {
		backlogs = append(backlogs, "")
	}
	for name := range types {
		response, err := c.api.DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
			Namespace: c.namespace, TaskQueue: &taskqueuepb.TaskQueue{Name: name, Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
			ApiMode: enumspb.DESCRIBE_TASK_QUEUE_MODE_ENHANCED, TaskQueueTypes: types[name],
			Versions: &taskqueuepb.TaskQueueVersionSelection{BuildIds: []string{version}, Unversioned: len(backlogs) > 1},
			// The server's own guards share this call's cache, and an answer without pollers would blind them.
			ReportStats: true, ReportPollers: true,
		})
		if err != nil {
			return fmt.Errorf("describe task queue %q: %w", name, err)
		}
		for id := range report.Queues {
			if id.Name != name {
				continue
			}
			report.Queues[id] = temporal.Stats{}
			for _, backlog := range backlogs {
				stats := response.GetVersionsInfo()[backlog].GetTypesInfo()[int32(queueTypes[id.Type])].GetStats()
				if stats == nil {
					return temporal.Errorf(temporal.Refused, "Temporal gave no statistics for task queue %q, as it does for a moment after a promotion or a delete", name)
				}
				report.Queues[id] = report.Queues[id].Plus(statsOf(stats))
			}
		}
	}
	return nil
}
