package frontend

import (
	"context"
	"fmt"
	"maps"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// readOldStats replaces a version's statistics on server 1.29. There the usual
// call gives every version the backlog that is not pinned, and none its own.
func (c *Client) readOldStats(ctx context.Context, deploymentName, buildID string, report temporal.Version) error {
	types := map[string][]temporal.QueueType{}
	for id := range report.Queues {
		types[id.Name] = append(types[id.Name], id.Type)
	}
	for name := range types {
		// A version with traffic also answers for the tasks that are not pinned.
		selection := &taskqueuepb.TaskQueueVersionSelection{BuildIds: []string{deploymentName + ":" + buildID}, Unversioned: report.Status.GetsTraffic()}
		stats, err := c.readSelectedStats(ctx, name, types[name], selection)
		if err != nil {
			return err
		}
		maps.Copy(report.Queues, stats)
	}
	return nil
}

// ReadUnversionedStats returns the part of a backlog that waits for unversioned workers.
func (c *Client) ReadUnversionedStats(ctx context.Context, id temporal.QueueID) (temporal.Stats, error) {
	stats, err := c.readSelectedStats(ctx, id.Name, []temporal.QueueType{id.Type}, &taskqueuepb.TaskQueueVersionSelection{Unversioned: true})
	return stats[id], err
}

// readSelectedStats adds up some parts of a queue's backlogs, which only the call's deprecated enhanced mode tells apart.
//
//nolint:staticcheck // That mode's fields are deprecated.
func (c *Client) readSelectedStats(
	ctx context.Context, name string, types []temporal.QueueType, selection *taskqueuepb.TaskQueueVersionSelection,
) (map[temporal.QueueID]temporal.Stats, error) {
	request := &workflowservice.DescribeTaskQueueRequest{
		Namespace: c.namespace, TaskQueue: &taskqueuepb.TaskQueue{Name: name, Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
		ApiMode: enumspb.DESCRIBE_TASK_QUEUE_MODE_ENHANCED, Versions: selection,
		// The server's own guards share this call's cache, and an answer without pollers would blind them.
		ReportStats: true, ReportPollers: true,
	}
	for _, t := range types {
		request.TaskQueueTypes = append(request.TaskQueueTypes, queueTypes[t])
	}
	response, err := c.api.DescribeTaskQueue(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("describe task queue %q: %w", name, err)
	}
	parts := slices.Clone(selection.GetBuildIds())
	if selection.GetUnversioned() {
		parts = append(parts, "") // The server lists that part under no name.
	}
	sums := map[temporal.QueueID]temporal.Stats{}
	for _, t := range types {
		for _, part := range parts {
			stats := response.GetVersionsInfo()[part].GetTypesInfo()[int32(queueTypes[t])].GetStats()
			if stats == nil {
				return nil, temporal.Errorf(temporal.Refused, "Temporal gave no statistics for task queue %q, as it does for a moment after a promotion or a delete", name)
			}
			id := temporal.QueueID{Name: name, Type: t}
			sums[id] = sums[id].Plus(statsOf(stats))
		}
	}
	return sums, nil
}
