package temporal

import (
	"errors"
	"fmt"
	"strings"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/neaptide-dev/neaptide/scaler"
)

// Kind is a cause of failure that people or programs act on. It is the reason of a condition.
type Kind string

// The kinds of failure.
const (
	Unreachable            Kind = "TemporalUnreachable"
	Throttled              Kind = "TemporalThrottling"
	BudgetSpent            Kind = "CallBudgetSpent"
	Refused                Kind = "TemporalRefused"
	NamespaceNotFound      Kind = "TemporalNamespaceNotFound"
	CredentialsRejected    Kind = "CredentialsRejected"
	CredentialsUnavailable Kind = "CredentialsUnavailable"
	CertificateExpired     Kind = "CertificateExpired"
	UnknownAuthority       Kind = "UnknownCertificateAuthority"
	WrongServerName        Kind = "WrongServerName"
	NotTLS                 Kind = "ServerHasNoTLS"
	NotAllowed             Kind = "EndpointNotAllowed"
	TooManyEndpoints       Kind = "TooManyEndpoints"
)

// Error is a failure of a known kind. Its text holds no credentials.
type Error struct {
	Kind    Kind
	Message string
	cause   error
}

// Errorf returns an Error of the given kind.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// Is lets the scaler tell an outage from a refusal.
func (e *Error) Is(target error) bool {
	return e.Kind == Unreachable && target == scaler.ErrUnreachable
}

// Reason returns the kind, for a condition.
func (e *Error) Reason() string { return string(e.Kind) }

// KindOf returns the kind of an error, or "" if it has none.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

// classify turns the gRPC error of a call into an Error that wraps Temporal's typed one.
func (c *Client) classify(err error) error {
	st := status.Convert(err)
	e := &Error{Kind: Refused, Message: st.Message(), cause: serviceerror.FromStatus(st)}
	address := c.conn.endpoint.Address
	switch code := st.Code(); {
	case is[*serviceerror.NamespaceNotFound](e.cause):
		e.Kind = NamespaceNotFound
		e.Message = fmt.Sprintf("Temporal at %s has no namespace %q: create it, or correct the name", address, c.namespace)
	case code == codes.Unauthenticated || code == codes.PermissionDenied:
		e.Kind = CredentialsRejected
		e.Message = fmt.Sprintf("Temporal at %s rejects the credentials (%s): check the API key or client certificate, and its rights", address, st.Message())
	case code == codes.ResourceExhausted:
		e.Kind, e.Message = Throttled, "Temporal is throttling: "+st.Message()
	case code == codes.DeadlineExceeded:
		e.Kind, e.Message = Unreachable, fmt.Sprintf("Temporal at %s did not answer in time", address)
	case code == codes.Unavailable:
		e.Kind, e.Message = Unreachable, fmt.Sprintf("Temporal at %s is unavailable: %s", address, st.Message())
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
