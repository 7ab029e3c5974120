package server

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler"
)

// This is the work of one answer, without gRPC's.
func BenchmarkGetMetrics(b *testing.B) {
	s := scaler.New(scaler.Options{
		Interval: time.Second, Log: slog.New(slog.DiscardHandler),
		Dial: func(context.Context, string, temporal.Source) (scaler.Temporal, error) { return &fixture{}, nil },
	})
	defer s.Close()
	request := &externalscaler.GetMetricsRequest{ScaledObjectRef: ref("endpoint", "", "connection", "temporal", "scalerAddress", "neaptide.keda:9090",
		"namespace", "default", "awaitTaskQueues", "jobs", "rolloutTarget", "never")}
	server := newExternalScaler(b.Context(), s, admission(cluster{written: request.GetScaledObjectRef().GetScalerMetadata()}))
	b.ReportAllocs()
	for b.Loop() {
		_, err := server.GetMetrics(b.Context(), request)
		require.NoError(b, err)
	}
}
