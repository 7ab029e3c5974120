package cli

import (
	"context"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
)

type emptyInspector struct {
	pb.UnimplementedInspectorServer
}

func (emptyInspector) Explain(context.Context, *pb.ExplainRequest) (*pb.ExplainResponse, error) {
	return &pb.ExplainResponse{}, nil
}

func TestAnotherScalerIsKnownByLackingTheInspector(t *testing.T) {
	for _, other := range []bool{false, true} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		server := grpc.NewServer()
		if !other {
			pb.RegisterInspectorServer(server, emptyInspector{})
		}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		require.Equal(t, other, isOtherScaler(t.Context(), listener.Addr().String()))
	}
}
