package server

import (
	"context"
	"errors"

	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/neaptide-dev/neaptide/internal/fair"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// metricName names the one metric: the number of pods wanted, against a target of 1.
const metricName = "neaptide-pods"

// maxSpecStreams bounds the streams of StreamMetricSpec. Each holds a goroutine, and KEDA can do without.
const maxSpecStreams = 1000

type externalScaler struct {
	externalscaler.UnimplementedExternalScalerServer

	scaler    *scaler.Scaler
	admission *Admission
	// serving ends when the server begins to stop.
	serving context.Context

	activeStreams, specStreams *fair.Quota
}

func newExternalScaler(serving context.Context, s *scaler.Scaler, admission *Admission) *externalScaler {
	return &externalScaler{
		scaler: s, admission: admission, serving: serving,
		activeStreams: fair.NewQuota(s.MaxTriggers()), specStreams: fair.NewQuota(maxSpecStreams),
	}
}

// GetMetricSpec never fails. If it did, KEDA would make no HPA, and would hide our message.
func (*externalScaler) GetMetricSpec(context.Context, *externalscaler.ScaledObjectRef) (*externalscaler.GetMetricSpecResponse, error) {
	return metricSpec(), nil
}

func metricSpec() *externalscaler.GetMetricSpecResponse {
	return &externalscaler.GetMetricSpecResponse{
		MetricSpecs: []*externalscaler.MetricSpec{{MetricName: metricName, TargetSize: 1, TargetSizeFloat: 1}},
	}
}

// StreamMetricSpec sends the spec once, which spares KEDA a call in every poll.
func (s *externalScaler) StreamMetricSpec(ref *externalscaler.ScaledObjectRef, stream grpc.ServerStreamingServer[externalscaler.GetMetricSpecResponse]) error {
	namespace := ref.GetNamespace()
	if len(namespace) > validation.DNS1123LabelMaxLength || !s.specStreams.Take(namespace, 1) {
		// On this code alone KEDA stops asking, and logs no error.
		return status.Error(codes.Unimplemented, "too many streams are open: use GetMetricSpec")
	}
	defer s.specStreams.Release(namespace, 1)
	if err := stream.Send(metricSpec()); err != nil {
		return err
	}
	select {
	case <-stream.Context().Done():
	case <-s.serving.Done():
	}
	return nil
}

func (s *externalScaler) GetMetrics(ctx context.Context, request *externalscaler.GetMetricsRequest) (*externalscaler.GetMetricsResponse, error) {
	decision, err := s.decide(ctx, request.GetScaledObjectRef())
	if err != nil {
		return nil, err
	}
	return &externalscaler.GetMetricsResponse{MetricValues: []*externalscaler.MetricValue{
		{MetricName: metricName, MetricValue: int64(decision.Pods), MetricValueFloat: float64(decision.Pods)},
	}}, nil
}

func (s *externalScaler) IsActive(ctx context.Context, ref *externalscaler.ScaledObjectRef) (*externalscaler.IsActiveResponse, error) {
	decision, err := s.decide(ctx, ref)
	if err != nil {
		return nil, err
	}
	return &externalscaler.IsActiveResponse{Result: decision.Pods > 0}, nil
}

func (s *externalScaler) decide(ctx context.Context, ref *externalscaler.ScaledObjectRef) (policy.Decision, error) {
	request, err := s.admission.admit(ctx, ref)
	if err != nil {
		return policy.Decision{}, err
	}
	report := s.scaler.Decide(ctx, request)
	return report.Decision, toStatus(report.Err)
}

// StreamIsActive pushes each wake. KEDA ignores a pushed false, so none is sent.
// The stream outlasts outages of Temporal and ends cleanly at shutdown, because
// KEDA waits longer and longer before it reopens one that failed.
func (s *externalScaler) StreamIsActive(ref *externalscaler.ScaledObjectRef, stream grpc.ServerStreamingServer[externalscaler.IsActiveResponse]) error {
	c, err := parseCall(ref)
	if err != nil {
		return err
	}
	namespace, places := c.request.Ref.Namespace, c.places()
	if !s.activeStreams.Take(namespace, places) {
		return status.Errorf(codes.ResourceExhausted, "namespace %q has %d of the %d streams that --max-triggers allows, and the rest is taken or kept for other namespaces",
			namespace, s.activeStreams.Held(namespace), s.activeStreams.Limit())
	}
	defer s.activeStreams.Release(namespace, places)
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(s.serving, cancel)()
	if err := s.admission.checkCaller(ctx, c.request); err != nil {
		return err
	}

	var wasActive bool
	err = s.scaler.Follow(ctx, func() (scaler.Request, error) { return s.admission.authorize(ctx, c) }, func(report scaler.Report) error {
		active := report.Err == nil && report.Decision.Pods > 0
		woke := active && !wasActive
		if wasActive = active; !woke {
			return nil
		}
		// KEDA 2.18 can leave a stream open after an edit.
		if err := s.admission.checkCaller(ctx, c.request); err != nil {
			return err
		}
		return stream.Send(&externalscaler.IsActiveResponse{Result: true})
	})
	if ctx.Err() != nil {
		return nil // Whatever failed did so because the stream is over.
	}
	return toStatus(err)
}

// toStatus gives an error its gRPC code. Any error makes KEDA hold the count.
func toStatus(err error) error {
	// Temporal's own code is not passed on: KEDA would take it for a fault in its link to us.
	if _, isStatus := status.FromError(err); isStatus && temporal.KindOf(err) == "" {
		return err
	}
	code := codes.Unavailable
	switch kind := temporal.KindOf(err); {
	case errors.Is(err, scaler.ErrTooManyTriggers), kind == temporal.TooManyEndpoints:
		code = codes.ResourceExhausted
	case kind == temporal.NotAllowed:
		code = codes.PermissionDenied
	}
	return status.Error(code, err.Error())
}
