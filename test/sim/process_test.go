package sim

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlevent "sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/pacer"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

const neaptide model.Actor = "Neaptide"

// process is the real scaler, pacer, keeper and reconciler, wired to the models as the program wires them to the real things.
type process struct {
	scaler     *scaler.Scaler
	pacer      *pacer.Pacer
	keeper     *pacer.Keeper
	reconciler *rollout.Reconciler
	cache      *model.Client
	answers    map[answerKey]*answer
	changes    atomic.Int64
}

type answerKey struct {
	scaledObject types.UID
	generation   int64
}

type answer struct {
	scaler.Report
	changes int64
	at      time.Time
}

// wiring is where a process's calls go.
type wiring struct {
	loop, pacer        clients
	forScaler, forLoop model.TemporalClient
	onChange           func(scaler.Report)
	// onPool is nil where there is no cluster.
	onPool  func(scaler.Ref)
	onEvent recorder
}

type clients struct{ cache, reader *model.Client }

// newClients takes an interceptor that also hears whether the cache would serve the request.
func newClients(api *model.API, intercept func(request model.Request, cached bool, run func() error) error) clients {
	c := clients{api.Client(neaptide), api.Client(neaptide)}
	options, _ := rollout.CacheOptions(nil) // Its selector is a constant.
	c.cache.Cache, c.cache.Indexes = &options, rollout.Indexes()
	c.cache.Intercept = func(request model.Request, run func() error) error { return intercept(request, !request.Writes(), run) }
	c.reader.Intercept = func(request model.Request, run func() error) error { return intercept(request, false, run) }
	return c
}

func startProcess(w wiring) *process {
	p := &process{cache: w.loop.cache, answers: map[answerKey]*answer{}}
	p.scaler = scaler.New(scaler.Options{
		MaxTriggers: max(2**versions, scaler.DefaultMaxTriggers),
		Dial: func(_ context.Context, _ string, source temporal.Source) (scaler.Temporal, error) {
			if source.Connection != connectionName && source.Endpoint != address {
				return nil, fmt.Errorf("there is no WorkerConnection %q", source.Connection)
			}
			return w.forScaler, nil
		},
		Interval: 5 * time.Second, Log: slog.New(slog.DiscardHandler),
		OnChange: func(report scaler.Report) { p.changes.Add(1); w.onChange(report) }, OnPool: w.onPool,
	})
	p.pacer = &pacer.Pacer{Client: w.pacer.cache, Sizer: p.scaler}
	p.keeper = &pacer.Keeper{Client: w.pacer.reader, Scaler: p.scaler, Log: slog.New(slog.DiscardHandler)}
	p.reconciler = &rollout.Reconciler{
		Client: w.loop.cache, Reader: w.loop.reader, Events: w.onEvent, Sizer: p.scaler, Scaler: render.Scaler{Address: "neaptide:9090"},
		Dial: func(_ context.Context, c *v1alpha1.WorkerConnection, _ string) (connection.Temporal, error) {
			if c.Spec.Address != address {
				return nil, errNoAnswer
			}
			return w.forLoop, nil
		},
	}
	return p
}

var errNoAnswer = temporal.Errorf(temporal.Unreachable, "Temporal does not answer")

// answer is GetMetrics, without its wait for a first sample. The model of KEDA asks at
// every tick, in place of a stream, so an answer is reused while the scaler reports no change.
func (p *process) answer(so *stored.ScaledObject) (int32, error) {
	key := answerKey{so.UID, so.Generation}
	last, asked := p.answers[key]
	if !asked {
		parsed, err := trigger.Parse(so.Spec.Triggers[0].Metadata)
		if err != nil {
			return 0, err
		}
		last = &answer{Report: scaler.Report{Request: scaler.Request{Ref: scaler.Ref{Namespace: so.Namespace, Name: so.Name}, Trigger: parsed}}}
		p.answers[key] = last
	}
	if changes := p.changes.Load(); changes != last.changes || last.Err != nil || time.Since(last.at) > 4*time.Second {
		*last = answer{p.scaler.Peek(last.Request), changes, time.Now()}
	}
	return last.Decision.Pods, last.Err
}

type recorder func(reason v1alpha1.Reason, note string)

func (r recorder) Eventf(_, _ runtime.Object, _, reason, _, format string, args ...any) {
	r(v1alpha1.Reason(reason), fmt.Sprintf(format, args...))
}

// watch plays the watches of the loop and the pacer, and says which of them a change wakes. Either object may be nil.
func (p *process) watch(before, after client.Object) (wakesLoop, wakesPacer bool) {
	was, is := before != nil && p.cache.Sees(before), after != nil && p.cache.Sees(after)
	if !was && !is {
		return false, false
	}
	comesOrGoes := was != is
	edited := comesOrGoes || after.GetGeneration() != before.GetGeneration()
	switch o := cmp.Or(after, before).(type) {
	case *stored.WorkerRollout:
		return comesOrGoes || p.reconciler.IsNews(ctrlevent.UpdateEvent{ObjectOld: before, ObjectNew: after}), false
	case *stored.WorkerConnection:
		return true, false
	case *stored.ScaledObject:
		old, _ := before.(*stored.ScaledObject)
		return edited || !maps.Equal(o.Labels, old.Labels) || rollout.KEDAChanged(ctrlevent.UpdateEvent{ObjectOld: before, ObjectNew: after}), comesOrGoes || pacer.Matters(before, after)
	case *appsv1.Deployment:
		return true, edited
	}
	return false, false
}

// latency keeps an answer from arriving in the same instant as its question, where the order of goroutines would matter.
func latency(ctx context.Context) error {
	select {
	case <-time.After(7 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
