// Package model holds small models of the Kubernetes API, Deployments, KEDA, the
// HPA and Temporal, with the traps of the real ones. Package contract holds both to the same tests.
//
// It reads the time from package time, so it is meant for a testing/synctest
// bubble. It is deterministic, and not safe for concurrent use.
package model

import (
	"math/rand/v2"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

// Step is the time from one Tick to the next.
const Step = time.Second

// Actor is who made a change.
type Actor string

// The actors of the models themselves.
const (
	KEDA       Actor = "KEDA"
	HPA        Actor = "HPA"
	Kubernetes Actor = "Kubernetes"
)

// World is a cluster and a Temporal namespace.
type World struct {
	API      *API
	Temporal *Temporal
	// Ask is the scaler, as KEDA sees it.
	Ask func(*stored.ScaledObject) (pods int32, err error)
	// OnChange, if set, hears of each stored change before the models do. Either object may be nil.
	OnChange func(actor Actor, before, after client.Object)
	// KEDADown stops KEDA, and with it the HPA's metrics. ClusterDown stops all but the pods.
	KEDADown, ClusterDown bool
	// NeverMisreads makes KEDA count no poll as inactive by mistake.
	NeverMisreads bool
	// Misreading is set while it acts on such a poll.
	Misreading bool

	random      *rand.Rand
	deployments []*deployment
	autoscalers []*autoscaler
	// polledOnce holds the builds of --die-after-poll that have died.
	polledOnce map[string]bool
}

// NewWorld returns an empty world.
func NewWorld(seed uint64, timings Timings) *World {
	w := &World{Temporal: newTemporal(timings), random: rand.New(rand.NewPCG(seed, 1)), polledOnce: map[string]bool{}}
	w.API = newAPI(w.changed)
	return w
}

// Tick lets every model act once. Call it at every Step.
func (w *World) Tick() {
	if !w.ClusterDown {
		w.API.releaseOrphans()
	}
	for _, a := range slices.Clone(w.autoscalers) {
		a.tick()
	}
	for _, d := range slices.Clone(w.deployments) {
		d.tick()
	}
	w.Temporal.tick()
}

func (w *World) changed(actor Actor, before, after client.Object) {
	if w.OnChange != nil {
		w.OnChange(actor, before, after)
	}
	switch o := after.(type) {
	case *appsv1.Deployment:
		w.deploymentStored(o)
	case *stored.ScaledObject:
		w.scaledObjectStored(o)
	case nil:
		w.autoscalers = slices.DeleteFunc(w.autoscalers, func(a *autoscaler) bool { return a.so.UID == before.GetUID() })
		if i := slices.IndexFunc(w.deployments, func(d *deployment) bool { return d.UID == before.GetUID() }); i >= 0 {
			d := w.deployments[i]
			w.deployments = slices.Delete(w.deployments, i, i+1)
			d.shrinkTo(0, actor)
		}
	}
}
