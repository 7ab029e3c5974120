package temporal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	deploymentpb "go.temporal.io/api/deployment/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

var _ rollout.Temporal = (*Client)(nil)

// describeDeployment returns nil for a deployment that Temporal does not know.
func (c *Client) describeDeployment(ctx context.Context, name string) (*workflowservice.DescribeWorkerDeploymentResponse, error) {
	response, err := describe(ctx, c, c.api.DescribeWorkerDeployment, &workflowservice.DescribeWorkerDeploymentRequest{Namespace: c.namespace, DeploymentName: name})
	if err != nil {
		return nil, fmt.Errorf("describe worker deployment %q: %w", name, err)
	}
	return response, nil
}

// ReadDeployment implements rollout.Temporal.
func (c *Client) ReadDeployment(ctx context.Context, name string) (rollout.Deployment, error) {
	response, err := c.describeDeployment(ctx, name)
	info := response.GetWorkerDeploymentInfo()
	if info == nil {
		return rollout.Deployment{}, err
	}
	config := info.GetRoutingConfig()
	d := rollout.Deployment{
		Exists: true, ConflictToken: response.GetConflictToken(), Versions: map[string]plan.Version{},
		Routing: plan.Routing{
			Current: config.GetCurrentDeploymentVersion().GetBuildId(), Ramping: config.GetRampingDeploymentVersion().GetBuildId(),
			Percent: config.GetRampingVersionPercentage(), RampChangedAt: timeOf(config.GetRampingVersionChangedTime()),
			Manager: info.GetManagerIdentity(), LastModifier: info.GetLastModifierIdentity(),
		},
	}
	if at := timeOf(config.GetRampingVersionPercentageChangedTime()); at.After(d.Routing.RampChangedAt) {
		d.Routing.RampChangedAt = at
	}
	for _, summary := range info.GetVersionSummaries() {
		d.Versions[summary.GetDeploymentVersion().GetBuildId()] = recordOf(summary)
	}
	return d, nil
}

// ReadRecord implements rollout.Temporal.
func (c *Client) ReadRecord(ctx context.Context, deploymentName, buildID string) (plan.Version, error) {
	response, err := c.describeVersion(ctx, deploymentName, buildID, false)
	if err != nil {
		return plan.Version{}, err
	} else if response == nil {
		return plan.Version{Status: plan.NotRegistered}, nil
	}
	return recordOf(response.GetWorkerDeploymentVersionInfo()), nil
}

// versionInfo is what a version and the deployment's summary of it have in common.
type versionInfo interface {
	GetStatus() enumspb.WorkerDeploymentVersionStatus
	GetFirstActivationTime() *timestamppb.Timestamp
	GetDrainageInfo() *deploymentpb.VersionDrainageInfo
}

func recordOf(info versionInfo) plan.Version {
	v := plan.Version{Status: plan.Status(statusName(info.GetStatus()))}
	// Only a summary has the time.
	v.EverRouted = v.Status != plan.Inactive || !timeOf(info.GetFirstActivationTime()).IsZero()
	if drainage := info.GetDrainageInfo(); drainage.GetStatus() == enumspb.VERSION_DRAINAGE_STATUS_DRAINED {
		v.DrainedAt = timeOf(drainage.GetLastChangedTime())
	}
	return v
}

// ReadService implements rollout.Temporal.
func (c *Client) ReadService(ctx context.Context, deploymentName, currentBuildID, targetBuildID string) (service plan.Service, err error) {
	if currentBuildID != "" {
		if service.CurrentQueues, err = c.registeredQueues(ctx, deploymentName, currentBuildID); err != nil {
			return service, err
		}
	}
	if service.TargetQueues, err = c.registeredQueues(ctx, deploymentName, targetBuildID); err != nil {
		return service, err
	}
	for _, q := range service.TargetQueues {
		report, err := c.describeQueue(ctx, policy.QueueID{Name: q.Name, Type: policy.QueueType(q.Type)}, false)
		if err != nil {
			return service, err
		}
		for _, p := range report.Pollers {
			if unversioned := p.BuildID == ""; unversioned || (p.DeploymentName == deploymentName && p.BuildID == targetBuildID) {
				service.Pollers = append(service.Pollers, plan.Poller{Queue: q, Identity: p.Identity, LastAccess: p.LastAccess, Unversioned: unversioned})
			}
		}
	}
	heartbeats, err := c.ListHeartbeats(ctx, deploymentName)
	for _, h := range heartbeats {
		if h.BuildID == targetBuildID {
			service.Workers = append(service.Workers, plan.Worker{
				Identity: h.Identity, TaskQueue: h.TaskQueue, At: h.HeartbeatAt, Busy: h.Busy(), Stopped: h.Stopped,
			})
		}
	}
	return service, err
}

// registeredQueues is for a build that the deployment has just listed. To take a
// missing Current for one without queues would lift the check on its successor.
func (c *Client) registeredQueues(ctx context.Context, deploymentName, buildID string) ([]plan.Queue, error) {
	report, err := c.versionReport(ctx, deploymentName, buildID, false)
	if report.Status == policy.NotRegistered {
		return nil, Errorf(Refused, "Temporal has no record of build %q, although its deployment lists it", buildID)
	}
	var queues []plan.Queue
	for id := range maps.Keys(report.Queues) {
		queues = append(queues, plan.Queue{Name: id.Name, Type: string(id.Type)})
	}
	slices.SortFunc(queues, func(a, b plan.Queue) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type)) })
	return queues, err
}

// SetManager implements rollout.Temporal.
func (c *Client) SetManager(ctx context.Context, change rollout.Change, manager string) ([]byte, error) {
	response, err := c.api.SetWorkerDeploymentManager(ctx, &workflowservice.SetWorkerDeploymentManagerRequest{
		Namespace: c.namespace, DeploymentName: change.DeploymentName, Identity: change.Identity, ConflictToken: change.ConflictToken,
		NewManagerIdentity: &workflowservice.SetWorkerDeploymentManagerRequest_ManagerIdentity{ManagerIdentity: manager},
	})
	if err != nil {
		return nil, fmt.Errorf("set the manager identity: %w", err)
	}
	return response.GetConflictToken(), nil
}

// SetRoute implements rollout.Temporal.
func (c *Client) SetRoute(ctx context.Context, change rollout.Change, route plan.Route) ([]byte, error) {
	if route.Ramp {
		response, err := c.api.SetWorkerDeploymentRampingVersion(ctx, &workflowservice.SetWorkerDeploymentRampingVersionRequest{
			Namespace: c.namespace, DeploymentName: change.DeploymentName, Identity: change.Identity, ConflictToken: change.ConflictToken,
			BuildId: route.BuildID, Percentage: float32(route.Percent), IgnoreMissingTaskQueues: route.SkipGuard,
		})
		if err != nil {
			return nil, fmt.Errorf("set the ramp to %d%%: %w", route.Percent, err)
		}
		return response.GetConflictToken(), nil
	}
	response, err := c.api.SetWorkerDeploymentCurrentVersion(ctx, &workflowservice.SetWorkerDeploymentCurrentVersionRequest{
		Namespace: c.namespace, DeploymentName: change.DeploymentName, Identity: change.Identity, ConflictToken: change.ConflictToken,
		BuildId: route.BuildID, IgnoreMissingTaskQueues: route.SkipGuard,
	})
	if err != nil {
		return nil, fmt.Errorf("set the Current version to %q: %w", route.BuildID, err)
	}
	return response.GetConflictToken(), nil
}

// DeleteVersion implements rollout.Temporal.
func (c *Client) DeleteVersion(ctx context.Context, change rollout.Change, buildID string, skipDrainage bool) error {
	_, err := c.api.DeleteWorkerDeploymentVersion(ctx, &workflowservice.DeleteWorkerDeploymentVersionRequest{
		Namespace: c.namespace, DeploymentVersion: versionOf(change.DeploymentName, buildID), Identity: change.Identity, SkipDrainage: skipDrainage,
	})
	if is[*serviceerror.NotFound](err) {
		return nil
	}
	return err
}

// DeleteDeployment implements rollout.Temporal.
func (c *Client) DeleteDeployment(ctx context.Context, change rollout.Change) error {
	_, err := c.api.DeleteWorkerDeployment(ctx, &workflowservice.DeleteWorkerDeploymentRequest{
		Namespace: c.namespace, DeploymentName: change.DeploymentName, Identity: change.Identity,
	})
	if err != nil && !is[*serviceerror.NotFound](err) {
		return fmt.Errorf("delete worker deployment %q: %w", change.DeploymentName, err)
	}
	return nil
}
