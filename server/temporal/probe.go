package temporal

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"
)

// Probe checks that Temporal answers and lets us in. Its error names the cause.
func (c *Client) Probe(ctx context.Context) error {
	var err error
	if c.namespace == "" {
		_, err = c.api.GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
	} else {
		// Only a call about a namespace is sure to have its credentials checked.
		_, err = c.api.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: c.namespace})
	}
	switch kind := KindOf(err); {
	case kind == NamespaceNotFound || kind == Throttled || kind == BudgetSpent:
		return nil // The server answers, this call or others.
	case kind == Unreachable && c.conn.tls != nil:
		if cause := c.conn.diagnoseTLS(ctx); cause != nil {
			return cause
		}
	}
	return err
}

// diagnoseTLS shakes hands itself, because gRPC keeps only the text of a failed handshake.
func (c *conn) diagnoseTLS(ctx context.Context) error {
	for _, pair := range c.tls.Certificates {
		if leaf := pair.Leaf; time.Now().After(leaf.NotAfter) {
			return Errorf(CertificateExpired, "the client certificate expired at %s: renew it", leaf.NotAfter.Format(time.RFC3339))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	config := c.tls.Clone()
	config.NextProtos = []string{"h2"}
	socket, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", c.endpoint.Address)
	if err == nil {
		defer socket.Close()
		// In TLS 1.3 the server refuses a client's certificate after the handshake.
		_ = socket.SetReadDeadline(time.Now().Add(time.Second))
		_, err = socket.Read(make([]byte, 1))
	}

	address := c.endpoint.Address
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	switch {
	case is[x509.UnknownAuthorityError](err):
		return Errorf(UnknownAuthority, "the certificate of %s is signed by an unknown authority: name its CA in spec.tls.caSecretRef", address)
	case is[x509.HostnameError](err):
		return Errorf(WrongServerName, "the certificate of %s is not for %q: set spec.tls.serverName (%v)", address, config.ServerName, err)
	case isInvalid && invalid.Reason == x509.Expired:
		return Errorf(CertificateExpired, "the certificate of %s is valid only from %s to %s: renew it on the server",
			address, invalid.Cert.NotBefore.Format(time.RFC3339), invalid.Cert.NotAfter.Format(time.RFC3339))
	case is[tls.RecordHeaderError](err):
		return Errorf(NotTLS, "%s does not speak TLS: remove spec.tls and the API key, or correct the address", address)
	case isOp && op.Op == "remote error":
		return Errorf(CredentialsRejected, "%s refuses the TLS handshake (%v): check spec.tls.clientCertSecretRef", address, op.Err)
	}
	return nil
}

// serverVersion caches what a server says of itself. An upgrade shows within its life.
type serverVersion struct {
	mu     sync.Mutex // guards the fields below
	text   string
	readAt time.Time
}

const serverVersionLife = 5 * time.Minute

// ServerVersion returns the server's version, such as 1.31.0.
func (c *Client) ServerVersion(ctx context.Context) (string, error) {
	v := &c.conn.version
	v.mu.Lock()
	text, readAt := v.text, v.readAt
	v.mu.Unlock()
	if time.Since(readAt) < serverVersionLife {
		return text, nil
	}
	info, err := c.api.GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
	if err != nil && readAt.IsZero() {
		return "", fmt.Errorf("read the server's version: %w", err)
	} else if err == nil {
		text = info.GetServerVersion()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.text, v.readAt = text, time.Now()
	return text, nil
}

// CreditsUnpinnedBacklog implements scaler.Temporal.
func (c *Client) CreditsUnpinnedBacklog(ctx context.Context) (bool, error) {
	version, err := c.ServerVersion(ctx)
	return !strings.HasPrefix(version, "1.29.") && !strings.HasPrefix(version, "1.28."), err
}
