package frontend

import (
	"context"
	"fmt"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// SetManager returns the new conflict token. An empty manager releases the identity.
func (c *Client) SetManager(ctx context.Context, change temporal.Change, manager string) ([]byte, error) {
	response, err := c.api.SetWorkerDeploymentManager(ctx, &workflowservice.SetWorkerDeploymentManagerRequest{
		Namespace: c.namespace, DeploymentName: change.DeploymentName, Identity: change.Identity, ConflictToken: change.ConflictToken,
		NewManagerIdentity: &workflowservice.SetWorkerDeploymentManagerRequest_ManagerIdentity{ManagerIdentity: manager},
	})
	if err != nil {
		return nil, fmt.Errorf("set the manager identity: %w", err)
	}
	return response.GetConflictToken(), nil
}

// SetRoute returns the new conflict token.
func (c *Client) SetRoute(ctx context.Context, change temporal.Change, route temporal.Route) ([]byte, error) {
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

// DeleteVersion succeeds if there is nothing to delete.
func (c *Client) DeleteVersion(ctx context.Context, change temporal.Change, buildID string, skipDrainage bool) error {
	_, err := c.api.DeleteWorkerDeploymentVersion(ctx, &workflowservice.DeleteWorkerDeploymentVersionRequest{
		Namespace: c.namespace, DeploymentVersion: versionOf(change.DeploymentName, buildID), Identity: change.Identity, SkipDrainage: skipDrainage,
	})
	if is[*serviceerror.NotFound](err) {
		return nil
	}
	return err
}

// DeleteDeployment succeeds if there is nothing to delete.
func (c *Client) DeleteDeployment(ctx context.Context, change temporal.Change) error {
	_, err := c.api.DeleteWorkerDeployment(ctx, &workflowservice.DeleteWorkerDeploymentRequest{
		Namespace: c.namespace, DeploymentName: change.DeploymentName, Identity: change.Identity,
	})
	if err != nil && !is[*serviceerror.NotFound](err) {
		return fmt.Errorf("delete worker deployment %q: %w", change.DeploymentName, err)
	}
	return nil
}
