// Package server offers the scaler to KEDA and to people: gRPC, health and metrics.
package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"path"
	"time"

	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	neaptidev1alpha1 "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
)

const (
	// maxRequestBytes is about a hundred times the size of a large trigger.
	maxRequestBytes = 256 << 10
	// stopTimeout bounds the wait for calls in progress, which are bounded themselves.
	stopTimeout = 5 * time.Second
)

// GRPC serves KEDA's ExternalScaler, the Inspector, health and reflection.
type GRPC struct {
	Scaler    *scaler.Scaler
	Admission *Admission
	// TLS is nil for plain text.
	TLS *tls.Config
	// OnCall, if set, hears of each call that is not a stream, and its code.
	OnCall func(method string, code codes.Code)
}

// Serve returns once ctx has ended and the calls in progress have finished.
func (g GRPC) Serve(ctx context.Context, listener net.Listener) error {
	options := []grpc.ServerOption{
		grpc.MaxRecvMsgSize(maxRequestBytes),
		// KEDA sends no pings, so only ours find a peer that has gone, and free its streams.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 30 * time.Second, Timeout: 15 * time.Second, MaxConnectionIdle: 30 * time.Minute}),
	}
	if g.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(g.TLS)))
	}
	if g.OnCall != nil {
		options = append(options, grpc.UnaryInterceptor(g.observe))
	}
	s := grpc.NewServer(options...)
	externalscaler.RegisterExternalScalerServer(s, newExternalScaler(ctx, g.Scaler, g.Admission))
	neaptidev1alpha1.RegisterInspectorServer(s, &inspector{scaler: g.Scaler})
	checks := health.NewServer()
	for service := range s.GetServiceInfo() {
		checks.SetServingStatus(service, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	grpc_health_v1.RegisterHealthServer(s, checks)
	reflection.Register(s)

	served := make(chan error, 1)
	go func() { served <- s.Serve(listener) }()
	select {
	case err := <-served:
		return fmt.Errorf("serve gRPC: %w", err)
	case <-ctx.Done():
	}
	checks.Shutdown()
	defer time.AfterFunc(stopTimeout, s.Stop).Stop()
	s.GracefulStop()
	return nil
}

func (g GRPC) observe(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	response, err := handler(ctx, request)
	g.OnCall(path.Base(info.FullMethod), status.Code(err))
	return response, err
}
