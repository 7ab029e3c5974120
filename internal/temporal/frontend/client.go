package frontend

import (
	"context"
	"path"
	"strings"
	"time"

	deploymentpb "go.temporal.io/api/deployment/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
)

const (
	readTimeout = 5 * time.Second
	// writeTimeout is longer because a change of routing waits for every queue of the version.
	writeTimeout = 20 * time.Second
	busyRetries  = 3
	busyDelay    = 200 * time.Millisecond
)

// Client calls one Temporal namespace.
type Client struct {
	conn      *conn
	namespace string
	api       workflowservice.WorkflowServiceClient
	budget    *budget.Budget
	onCall    func(method string, class budget.Class, failure temporal.Kind)
}

// invoker gives every call its turn in the budget, a deadline, credentials and a classified error.
type invoker struct {
	*grpc.ClientConn
	client *Client
}

func (i invoker) Invoke(ctx context.Context, fullMethod string, request, response any, options ...grpc.CallOption) error {
	c, method := i.client, path.Base(fullMethod)
	class, timeout := classOf(method), readTimeout
	if class == budget.Write {
		timeout = writeTimeout
	}
	for attempt := 0; ; attempt++ {
		if err := c.budget.Wait(ctx, class); err != nil {
			if !budget.PriorityOf(ctx).Optional() {
				c.tell(method, class, temporal.BudgetSpent)
			}
			return &temporal.Error{Kind: temporal.BudgetSpent, Message: err.Error(), Cause: err}
		}
		callCtx, cancel := context.WithTimeout(c.withHeaders(ctx), timeout)
		err := i.ClientConn.Invoke(callCtx, fullMethod, request, response, options...)
		cancel()
		if err != nil {
			err = c.classify(err)
		}
		c.tell(method, class, temporal.KindOf(err))
		if !isBusy(err) && temporal.KindOf(err) == temporal.Throttled {
			c.budget.Throttled(class)
		}
		if !isBusy(err) || attempt == busyRetries {
			return err
		}
		select {
		case <-time.After(busyDelay << attempt):
		case <-ctx.Done():
			return err
		}
	}
}

func (c *Client) tell(method string, class budget.Class, failure temporal.Kind) {
	if c.onCall != nil {
		c.onCall(method, class, failure)
	}
}

func classOf(method string) budget.Class {
	switch {
	case strings.HasPrefix(method, "DescribeWorkerDeployment"):
		return budget.DeploymentRead
	case strings.HasPrefix(method, "List"), strings.HasPrefix(method, "Count"):
		return budget.Visibility
	case strings.HasPrefix(method, "Set"), strings.HasPrefix(method, "Delete"), strings.HasPrefix(method, "Start"):
		return budget.Write
	default:
		return budget.QueueRead
	}
}

func (c *Client) withHeaders(ctx context.Context) context.Context {
	headers := metadata.MD{}
	// Temporal Cloud routes by this header. A header cannot hold every name that a namespace can.
	if c.namespace != "" && !strings.ContainsFunc(c.namespace, func(r rune) bool { return r < ' ' || r > '~' }) {
		headers.Set("temporal-namespace", c.namespace)
	}
	if key := c.conn.endpoint.APIKey; key != "" {
		headers.Set("authorization", "Bearer "+key)
	}
	return metadata.NewOutgoingContext(ctx, headers)
}

func versionOf(deploymentName, buildID string) *deploymentpb.WorkerDeploymentVersion {
	return &deploymentpb.WorkerDeploymentVersion{DeploymentName: deploymentName, BuildId: buildID}
}

// timeOf returns the zero time for an unset one.
func timeOf(t *timestamppb.Timestamp) time.Time {
	if t.GetSeconds() <= 0 {
		return time.Time{}
	}
	return t.AsTime()
}
