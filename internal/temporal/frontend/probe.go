package frontend

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// Probe checks that Temporal answers and lets us in. Its error names the cause.
// With neither an error nor a version, the server answers other calls than these.
func (c *Client) Probe(ctx context.Context) (temporal.Server, error) {
	server, err := c.describeServer(ctx)
	switch kind := temporal.KindOf(err); {
	case kind == temporal.NamespaceNotFound || kind == temporal.Throttled || kind == temporal.BudgetSpent:
		return server, nil
	case kind == temporal.Unreachable && c.conn.tls != nil:
		err = cmp.Or(c.conn.diagnoseTLS(ctx), err)
	}
	return server, err
}

func (c *Client) describeServer(ctx context.Context) (server temporal.Server, err error) {
	if c.namespace == "" {
		info, err := c.api.GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
		return temporal.Server{Version: info.GetServerVersion()}, err
	}
	// Only a call about a namespace is sure to have its credentials checked.
	namespace, err := c.api.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: c.namespace})
	if err != nil {
		return server, err
	}
	server.WorkerHeartbeats = new(namespace.GetNamespaceInfo().GetCapabilities().GetWorkerHeartbeats())
	server.Version, err = c.serverVersion(ctx)
	return server, err
}

// diagnoseTLS shakes hands itself, because gRPC keeps only the text of a failed handshake.
func (c *conn) diagnoseTLS(ctx context.Context) error {
	for _, pair := range c.tls.Certificates {
		if leaf := pair.Leaf; time.Now().After(leaf.NotAfter) {
			return temporal.Errorf(temporal.CertificateExpired, "the client certificate expired at %s: renew it", leaf.NotAfter.Format(time.RFC3339))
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
		return temporal.Errorf(temporal.UnknownAuthority, "the certificate of %s is signed by an unknown authority: name its CA in spec.tls.caSecretRef", address)
	case is[x509.HostnameError](err):
		return temporal.Errorf(temporal.WrongServerName, "the certificate of %s is not for %q: set spec.tls.serverName (%v)", address, config.ServerName, err)
	case isInvalid && invalid.Reason == x509.Expired:
		return temporal.Errorf(temporal.CertificateExpired, "the certificate of %s is valid only from %s to %s: renew it on the server",
			address, invalid.Cert.NotBefore.Format(time.RFC3339), invalid.Cert.NotAfter.Format(time.RFC3339))
	case is[tls.RecordHeaderError](err):
		return temporal.Errorf(temporal.NotTLS, "%s does not speak TLS: remove spec.tls and the API key, or correct the address", address)
	case isOp && op.Op == "remote error":
		return temporal.Errorf(temporal.CredentialsRejected, "%s refuses the TLS handshake (%v): check spec.tls.clientCertSecretRef", address, op.Err)
	}
	return nil
}
