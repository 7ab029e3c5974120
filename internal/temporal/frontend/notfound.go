package frontend

import (
	"context"
	"time"

	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc"
)

const (
	notFoundRetries = 2
	notFoundDelay   = 300 * time.Millisecond
)

// describe reads a deployment or a version, and returns nil if there is none.
//
// Each is a workflow that continues as new after a change. Server 1.29 answers
// NotFound to a read that meets that moment, and 1.30 is not known to differ. So those are asked again.
func describe[Request, Response any](
	ctx context.Context, c *Client, call func(context.Context, *Request, ...grpc.CallOption) (*Response, error), request *Request,
) (*Response, error) {
	for attempt := 0; ; attempt++ {
		response, err := call(ctx, request)
		if !is[*serviceerror.NotFound](err) {
			return response, err
		}
		if can, err := c.Capabilities(ctx); can.ReliableNotFound || attempt == notFoundRetries {
			return nil, err
		}
		select {
		case <-time.After(notFoundDelay << attempt):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
