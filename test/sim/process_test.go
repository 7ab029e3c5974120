package sim

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

const neaptide model.Actor = "Neaptide"

// process is the real scaler and reconciler, wired to the models as the program wires them to the real things.
type process struct {
	scaler     *scaler.Scaler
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
	cache, reader      *model.Client
	forScaler, forLoop model.TemporalClient
	onChange           func(scaler.Report)
	onEvent            recorder
}

func startProcess(w wiring) *process {
	w.cache.Indexes = rollout.Indexes()
	p := &process{cache: w.cache, answers: map[answerKey]*answer{}}
	p.scaler = scaler.New(scaler.Options{
		Dial:     func(context.Context, string, trigger.Source) (scaler.Temporal, error) { return w.forScaler, nil },
		Interval: 5 * time.Second, Log: slog.New(slog.DiscardHandler),
		OnChange: func(report scaler.Report) { p.changes.Add(1); w.onChange(report) },
	})
	p.reconciler = &rollout.Reconciler{
		Client: w.cache, Reader: w.reader, Events: w.onEvent, Sizer: p.scaler, Scaler: render.Scaler{Address: "neaptide:9090"},
		Dial: func(context.Context, *v1alpha1.WorkerConnection, string) (rollout.Temporal, error) {
			return w.forLoop, nil
		},
	}
	return p
}

// answer is GetMetrics, without its wait for a first sample. The model of KEDA asks at
// every tick, in place of a stream, so an answer is reused while the scaler reports no change.
func (p *process) answer(so *kedav1alpha1.ScaledObject) (int32, error) {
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

type recorder func(note string)

func (r recorder) Eventf(_, _ runtime.Object, _, _, _, format string, args ...any) {
	r(fmt.Sprintf(format, args...))
}

// startsAPass plays the controller's watches. Either object may be nil.
func startsAPass(before, after client.Object) bool {
	comesOrGoes := before == nil || after == nil
	switch o := cmp.Or(after, before).(type) {
	case *v1alpha1.WorkerRollout:
		return comesOrGoes || o.Generation != before.GetGeneration() || !maps.Equal(o.Annotations, before.GetAnnotations())
	case *kedav1alpha1.ScaledObject:
		old, _ := before.(*kedav1alpha1.ScaledObject)
		return comesOrGoes || o.Generation != old.Generation || o.Status.HpaName != old.Status.HpaName
	case *appsv1.Deployment:
		return true
	}
	return false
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
