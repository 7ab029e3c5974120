//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"net"
	"path"
	"sync"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/neaptide-dev/neaptide/test/cluster"
)

// proxy stands in front of the real Temporal server, to refuse calls or to end TLS.
type proxy struct {
	address  string
	upstream *grpc.ClientConn
	stop     func()

	mu    sync.Mutex
	guard func(ctx context.Context, method string) error
	calls map[string]int
}

// startProxy serves plain text if config is nil.
func (w *world) startProxy(config *tls.Config) *proxy {
	p := &proxy{calls: map[string]int{}}
	var err error
	p.address, err = cluster.FreeAddress()
	require.NoError(w, err)
	if *target == "test-node" {
		_, port, _ := net.SplitHostPort(p.address)
		p.address = net.JoinHostPort(w.IP, port) // A real node's pods have a loopback of their own.
	}
	p.upstream, err = grpc.NewClient(w.server.Address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(w, err)
	listener, err := new(net.ListenConfig).Listen(w.Context(), "tcp", p.address)
	require.NoError(w, err)
	options := []grpc.ServerOption{grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return p.forward(stream) })}
	if config != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(config)))
	}
	server := grpc.NewServer(options...)
	go func() { _ = server.Serve(listener) }()
	p.stop = server.Stop
	w.Cleanup(func() { server.Stop(); _ = p.upstream.Close() })
	return p
}

// refuse makes every call fail for which guard returns an error. Nil lets all through.
func (p *proxy) refuse(guard func(ctx context.Context, method string) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.guard = guard
}

func (p *proxy) count(method string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls[method]
}

// forward relies on an empty message keeping the fields that it does not know.
func (p *proxy) forward(stream grpc.ServerStream) error {
	ctx := stream.Context()
	method, _ := grpc.Method(ctx)
	p.mu.Lock()
	p.calls[path.Base(method)]++
	guard := p.guard
	p.mu.Unlock()
	if guard != nil {
		if err := guard(ctx, path.Base(method)); err != nil {
			return err
		}
	}
	var request, response emptypb.Empty
	if err := stream.RecvMsg(&request); err != nil {
		return err
	}
	headers, _ := metadata.FromIncomingContext(ctx)
	headers.Delete("authorization")
	if err := p.upstream.Invoke(metadata.NewOutgoingContext(ctx, headers), method, &request, &response); err != nil {
		return err
	}
	return stream.SendMsg(&response)
}
