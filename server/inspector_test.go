package server

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
)

func TestExplainAnswersOnlyOnLoopbackOrToACertificate(t *testing.T) {
	sizer := scaler.New(scaler.Options{})
	defer sizer.Close()
	verified := credentials.TLSInfo{State: tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{{}}}}}
	for name, c := range map[string]struct {
		ip   string
		auth credentials.AuthInfo
		want codes.Code
	}{
		"a port-forward":           {"127.0.0.1", nil, codes.OK},
		"the same over IPv6":       {"::1", nil, codes.OK},
		"a pod":                    {"192.0.2.7", nil, codes.PermissionDenied},
		"a pod behind a mesh":      {"127.0.0.6", nil, codes.PermissionDenied},
		"a pod over TLS":           {"192.0.2.7", credentials.TLSInfo{}, codes.PermissionDenied},
		"a pod with a certificate": {"192.0.2.7", verified, codes.OK},
	} {
		ctx := peer.NewContext(t.Context(), &peer.Peer{Addr: &net.TCPAddr{IP: net.ParseIP(c.ip), Port: 4000}, AuthInfo: c.auth})
		_, err := (&inspector{scaler: sizer}).Explain(ctx, &pb.ExplainRequest{})
		require.Equal(t, c.want, status.Code(err), name)
	}
}
