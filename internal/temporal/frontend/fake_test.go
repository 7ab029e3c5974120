package frontend

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
)

// call is one request to the fake server. Its stream yields the request once.
type call struct {
	method  string
	headers metadata.MD
	stream  grpc.ServerStream
}

// serve starts a Temporal on loopback whose every method is answered by answer.
func serve(t *testing.T, answer func(call) (proto.Message, error), options ...grpc.ServerOption) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer(append(options, grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		method, _ := grpc.MethodFromServerStream(stream)
		headers, _ := metadata.FromIncomingContext(stream.Context())
		response, err := answer(call{path.Base(method), headers, stream})
		if _, isStatus := status.FromError(err); !isStatus {
			return serviceerror.ToStatus(err).Err()
		} else if err != nil {
			return err
		}
		return stream.SendMsg(response)
	}))...)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func failing(err error) func(call) (proto.Message, error) {
	return func(call) (proto.Message, error) { return nil, err }
}

func clientOf(t *testing.T, endpoint Endpoint) *Client {
	pool := NewPool(Options{Limits: budget.Limits{DeploymentReads: 1000, QueueReads: 1000, Visibility: 1000, Writes: 1000}})
	t.Cleanup(pool.Close)
	c, err := pool.Client(endpoint, "prod")
	require.NoError(t, err)
	return c
}

func plainClient(t *testing.T, answer func(call) (proto.Message, error)) *Client {
	return clientOf(t, Endpoint{Address: serve(t, answer)})
}

// secured returns a server's side of TLS, and an endpoint without an address that trusts it.
func secured(t *testing.T, validFor time.Duration) (grpc.ServerOption, Endpoint) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{"temporal.example.com"}, NotAfter: time.Now().Add(validFor)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	return grpc.Creds(credentials.NewServerTLSFromCert(&tls.Certificate{Certificate: [][]byte{cert}, PrivateKey: private})),
		Endpoint{TLS: true, ServerName: "temporal.example.com", CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})}
}
