//go:build e2e

package e2e

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/prototext"

	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/stack"
)

func (w *world) dial(n *stack.Neaptide) *grpc.ClientConn {
	conn, err := grpc.NewClient(n.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(w, err)
	return conn
}

func (w *world) explain(n *stack.Neaptide, scaledObject string) (*pb.ExplainResponse, error) {
	conn := w.dial(n)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.Context()), 10*time.Second)
	defer cancel()
	return pb.NewInspectorClient(conn).Explain(ctx, &pb.ExplainRequest{Name: scaledObject})
}

func (w *world) explainAll(n *stack.Neaptide) string {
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
		return holds(check(e), "%v", e)
	})
	return e
}

func (w *world) awaitScalerReason(scaledObject, reason string) *pb.Decision {
	w.Helper()
	return w.awaitExplanation(scaledObject, "the scaler's reason to be "+reason, func(e *pb.Explanation) bool {
		return e.GetDecision().GetReason() == reason
	}).GetDecision()
}

// metric adds up the series of a metric whose labels match a regular expression.
func (w *world) metric(name, labels string) (sum float64) {
	w.Helper()
	request, err := http.NewRequestWithContext(w.Context(), http.MethodGet, "http://"+w.neaptide.HTTP+"/metrics", http.NoBody)
	require.NoError(w, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(w, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(w, err)
	for _, match := range regexp.MustCompile(`(?m)^`+name+`\{.*`+labels+`.*\} (\S+)$`).FindAllStringSubmatch(string(text), -1) {
		value, err := strconv.ParseFloat(match[len(match)-1], 64)
		require.NoError(w, err)
		sum += value
	}
	return sum
}
