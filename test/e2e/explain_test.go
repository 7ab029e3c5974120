//go:build e2e

package e2e

import (
	"context"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/prototext"

	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/rig"
)

func (w *world) dial(n *rig.Neaptide) *grpc.ClientConn {
	conn, err := grpc.NewClient(n.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(w, err)
	return conn
}

func (w *world) explain(n *rig.Neaptide, scaledObject string) (*pb.ExplainResponse, error) {
	conn := w.dial(n)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.Context()), 10*time.Second)
	defer cancel()
	return pb.NewInspectorClient(conn).Explain(ctx, &pb.ExplainRequest{Name: scaledObject})
}

func (w *world) explainAll(n *rig.Neaptide) string {
	response, err := w.explain(n, "")
	if err != nil {
		return err.Error()
	}
	return prototext.MarshalOptions{}.Format(response)
}

// awaitExplanation waits until the scaler's view of a ScaledObject passes check.
func (w *world) awaitExplanation(scaledObject, what string, check func(*pb.Explanation) bool) (e *pb.Explanation) {
	w.Helper()
	w.await(what, func() error {
		response, err := w.explain(w.neaptide, scaledObject)
		if err != nil {
			return err
		}
		e = response.GetExplanations()[0]
		return await.That(check(e), "%v", e)
	})
	return e
}

func (w *world) awaitScalerReason(scaledObject, reason string) *pb.Decision {
	w.Helper()
	return w.awaitExplanation(scaledObject, "the scaler's reason to be "+reason, func(e *pb.Explanation) bool {
		return e.GetDecision().GetReason() == reason
	}).GetDecision()
}

func (w *world) metrics() rig.Metrics {
	w.Helper()
	metrics, err := w.neaptide.Metrics(w.Context())
	require.NoError(w, err)
	return metrics
}
