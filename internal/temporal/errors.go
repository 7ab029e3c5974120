package temporal

import (
	"errors"
	"fmt"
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
	// Cause is the error of the library below, if any.
	Cause error
}

// Errorf returns an Error of the given kind.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Cause }

// KindOf returns the kind of an error, or "" if it has none.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}
