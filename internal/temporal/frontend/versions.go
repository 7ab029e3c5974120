package frontend

import (
	"cmp"
	"context"
	"fmt"

	deploymentpb "go.temporal.io/api/deployment/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// DescribeDeployment returns the zero value for a deployment that Temporal does not know.
func (c *Client) DescribeDeployment(ctx context.Context, name string) (temporal.Deployment, error) {
	response, err := describe(ctx, c, c.api.DescribeWorkerDeployment, &workflowservice.DescribeWorkerDeploymentRequest{Namespace: c.namespace, DeploymentName: name})
	if err != nil {
		return temporal.Deployment{}, fmt.Errorf("describe worker deployment %q: %w", name, err)
	}
	info := response.GetWorkerDeploymentInfo()
	if info == nil {
		return temporal.Deployment{}, nil
	}
	config := info.GetRoutingConfig()
	d := temporal.Deployment{
		Exists: true, ConflictToken: response.GetConflictToken(), Versions: map[string]temporal.Version{},
		Routing: temporal.Routing{
			Current: config.GetCurrentDeploymentVersion().GetBuildId(), Ramping: config.GetRampingDeploymentVersion().GetBuildId(),
			Percent: config.GetRampingVersionPercentage(), RampChangedAt: timeOf(config.GetRampingVersionChangedTime()),
			CurrentChangedAt: timeOf(config.GetCurrentVersionChangedTime()),
			Manager:          info.GetManagerIdentity(), LastModifier: info.GetLastModifierIdentity(),
		},
	}
	if at := timeOf(config.GetRampingVersionPercentageChangedTime()); at.After(d.Routing.RampChangedAt) {
		d.Routing.RampChangedAt = at
	}
	for _, summary := range info.GetVersionSummaries() {
		v := recordOf(summary)
		// A version's own description has this field too, but servers leave it empty.
		v.WasCurrent = !timeOf(summary.GetLastCurrentTime()).IsZero()
		d.Versions[summary.GetDeploymentVersion().GetBuildId()] = v
	}
	return d, nil
}

// DescribeVersion asks a version itself. One that Temporal does not know is NotRegistered.
func (c *Client) DescribeVersion(ctx context.Context, deploymentName, buildID string, detail temporal.Detail) (temporal.Version, error) {
	response, err := describe(ctx, c, c.api.DescribeWorkerDeploymentVersion, &workflowservice.DescribeWorkerDeploymentVersionRequest{
		Namespace: c.namespace, DeploymentVersion: versionOf(deploymentName, buildID), ReportTaskQueueStats: bool(detail),
	})
	if err != nil {
		return temporal.Version{}, fmt.Errorf("describe build %q: %w", buildID, err)
	} else if response == nil {
		return temporal.Version{Status: temporal.NotRegistered}, nil
	}
	v := recordOf(response.GetWorkerDeploymentVersionInfo())
	v.Queues = map[temporal.QueueID]temporal.Stats{}
	for _, q := range response.GetVersionTaskQueues() {
		for name, queueType := range queueTypes {
			if q.GetType() == queueType {
				v.Queues[temporal.QueueID{Name: q.GetName(), Type: name}] = statsOf(q.GetStats())
			}
		}
	}
	if detail == temporal.WithoutStats || len(v.Queues) == 0 {
		return v, nil
	}
	can, err := c.Capabilities(ctx)
	if err == nil && !can.SplitsBacklog {
		err = c.readOldStats(ctx, deploymentName, buildID, v)
	}
	return v, err
}

// versionInfo is what a version and the deployment's summary of it have in common.
type versionInfo interface {
	GetStatus() enumspb.WorkerDeploymentVersionStatus
	GetCreateTime() *timestamppb.Timestamp
	GetFirstActivationTime() *timestamppb.Timestamp
	GetDrainageInfo() *deploymentpb.VersionDrainageInfo
}

var statuses = map[enumspb.WorkerDeploymentVersionStatus]temporal.Status{
	enumspb.WORKER_DEPLOYMENT_VERSION_STATUS_CURRENT:  temporal.Current,
	enumspb.WORKER_DEPLOYMENT_VERSION_STATUS_RAMPING:  temporal.Ramping,
	enumspb.WORKER_DEPLOYMENT_VERSION_STATUS_DRAINING: temporal.Draining,
	enumspb.WORKER_DEPLOYMENT_VERSION_STATUS_DRAINED:  temporal.Drained,
}

func recordOf(info versionInfo) temporal.Version {
	v := temporal.Version{Status: cmp.Or(statuses[info.GetStatus()], temporal.Inactive), CreatedAt: timeOf(info.GetCreateTime())}
	// Only a summary has the time.
	v.EverRouted = v.Status != temporal.Inactive || !timeOf(info.GetFirstActivationTime()).IsZero()
	if drainage := info.GetDrainageInfo(); drainage.GetStatus() == enumspb.VERSION_DRAINAGE_STATUS_DRAINED {
		v.DrainedAt = timeOf(drainage.GetLastChangedTime())
	}
	return v
}
