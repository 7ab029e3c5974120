package frontend

import (
	"errors"
	"fmt"
	"strings"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// classify turns the gRPC error of a call into an Error that wraps Temporal's typed one.
func (c *Client) classify(err error) error {
	st := status.Convert(err)
	e := &temporal.Error{Kind: temporal.Refused, Message: st.Message(), Cause: serviceerror.FromStatus(st)}
	address := c.conn.endpoint.Address
	switch code := st.Code(); {
	case is[*serviceerror.NamespaceNotFound](e.Cause):
		e.Kind = temporal.NamespaceNotFound
		e.Message = fmt.Sprintf("Temporal at %s has no namespace %q: create it, or correct the name", address, c.namespace)
	case is[*serviceerror.NamespaceNotActive](e.Cause):
		// As after any outage, the cluster that takes over has yet to hear of the workers.
		e.Kind, e.Message = temporal.Unreachable, fmt.Sprintf("Temporal at %s has failed over: %s", address, st.Message())
	case code == codes.Unauthenticated || code == codes.PermissionDenied:
		e.Kind = temporal.CredentialsRejected
		e.Message = fmt.Sprintf("Temporal at %s rejects the credentials (%s): check the API key or client certificate, and its rights", address, st.Message())
	case code == codes.ResourceExhausted:
		e.Kind, e.Message = temporal.Throttled, "Temporal is throttling: "+st.Message()
	case code == codes.DeadlineExceeded:
		e.Kind, e.Message = temporal.Unreachable, fmt.Sprintf("Temporal at %s did not answer in time", address)
	case code == codes.Unavailable:
		e.Kind, e.Message = temporal.Unreachable, fmt.Sprintf("Temporal at %s is unavailable: %s", address, st.Message())
	}
	if key := c.conn.endpoint.APIKey; key != "" {
		e.Message = strings.ReplaceAll(e.Message, key, "[redacted]") // A proxy may quote what it refuses.
	}
	return e
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// isBusy reports whether one worker deployment's own workflow is busy, which says nothing about our rate.
func isBusy(err error) bool {
	e, ok := errors.AsType[*serviceerror.ResourceExhausted](err)
	return ok && e.Cause == enumspb.RESOURCE_EXHAUSTED_CAUSE_BUSY_WORKFLOW
}
