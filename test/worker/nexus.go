package worker

import (
	"context"

	"github.com/nexus-rpc/sdk-go/nexus"
	"go.temporal.io/sdk/workflow"
)

// The Nexus service, whose one operation takes nothing and returns the build ID.
const (
	NexusService   = "builds"
	NexusOperation = "build"
)

// NexusInput says whom a CallNexus workflow calls.
type NexusInput struct {
	Endpoint string
}

func (b build) nexusService() *nexus.Service {
	service := nexus.NewService(NexusService)
	service.MustRegister(nexus.NewSyncOperation(NexusOperation,
		func(context.Context, nexus.NoValue, nexus.StartOperationOptions) (string, error) {
			return b.BuildID, nil
		}))
	return service
}

func (b build) callNexus(ctx workflow.Context, input NexusInput) (Result, error) {
	b.panicIfBroken()
	var result Result
	err := workflow.NewNexusClient(input.Endpoint, NexusService).
		ExecuteOperation(ctx, NexusOperation, nil, workflow.NexusOperationOptions{}).
		Get(ctx, &result.BuildID)
	return result, err
}
