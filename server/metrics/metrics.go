// Package metrics describes the scaler and the rollouts to Prometheus. Series
// about a version or a rollout are made at each scrape, so they go when it does.
package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc/codes"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
)

// Counters are the metrics that count what has happened.
type Counters struct {
	calls    *prometheus.CounterVec
	served   *prometheus.CounterVec
	wakes    prometheus.Histogram
	attempts *prometheus.HistogramVec
}

// NewCounters registers them.
func NewCounters(registry prometheus.Registerer) *Counters {
	with := promauto.With(registry)
	c := &Counters{
		calls: with.NewCounterVec(prometheus.CounterOpts{
			Name: "neaptide_temporal_calls_total",
			Help: "Calls to Temporal. The result is OK, or the kind of failure, such as TemporalThrottling.",
		}, []string{"method", "class", "result"}),
		served: with.NewCounterVec(prometheus.CounterOpts{
			Name: "neaptide_grpc_calls_total",
			Help: "Calls from KEDA and other clients, by gRPC code.",
		}, []string{"method", "code"}),
		wakes: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "neaptide_wake_delay_seconds",
			Help:    "How long the oldest task had waited when the scaler woke an idle version for it.",
			Buckets: []float64{0.5, 1, 2, 3, 4, 5, 6, 8, 10, 15, 30, 60, 120},
		}),
		attempts: with.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "neaptide_rollout_duration_seconds",
			Help:    "Time from a build becoming the target until it was Promoted or Failed.",
			Buckets: []float64{5, 15, 30, 60, 120, 300, 600, 1800, 3600, 14400, 86400},
		}, []string{"result"}),
	}
	// A series that is born at 1 shows no increase.
	c.served.WithLabelValues("GetMetrics", codes.OK.String())
	c.attempts.WithLabelValues("Promoted")
	c.attempts.WithLabelValues("Failed")
	return c
}

// Call counts a call to Temporal.
func (c *Counters) Call(method string, class budget.Class, failure temporal.Kind) {
	c.calls.WithLabelValues(method, string(class), string(cmp.Or(failure, "OK"))).Inc()
}

// Served counts a call to the gRPC server.
func (c *Counters) Served(method string, code codes.Code) {
	c.served.WithLabelValues(method, code.String()).Inc()
}

// Wake records a wake.
func (c *Counters) Wake(waited time.Duration) { c.wakes.Observe(waited.Seconds()) }

// Finished records the end of an attempt to roll a build out.
func (c *Counters) Finished(succeeded bool, took time.Duration) {
	result := "Failed"
	if succeeded {
		result = "Promoted"
	}
	c.attempts.WithLabelValues(result).Observe(took.Seconds())
}

// samples takes those of one scrape.
type samples chan<- prometheus.Metric

func (s samples) set(desc *prometheus.Desc, value float64, labels ...string) {
	s.emit(desc, prometheus.GaugeValue, value, labels)
}

func (s samples) count(desc *prometheus.Desc, total float64, labels ...string) {
	s.emit(desc, prometheus.CounterValue, total, labels)
}

func (s samples) emit(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels []string) {
	if metric, err := prometheus.NewConstMetric(desc, kind, value, labels...); err == nil {
		s <- metric
	}
}

func (s samples) flag(desc *prometheus.Desc, value bool, labels ...string) {
	if value {
		s.set(desc, 1, labels...)
	} else {
		s.set(desc, 0, labels...)
	}
}
