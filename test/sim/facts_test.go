package sim

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/scaler/pacer"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// passFacts are what a pass could have seen. It is blamed only for what held when it began, and holds still.
type passFacts struct {
	before  facts
	beganAt time.Time
	// lastRead is the number of its latest read of Temporal, among the loop's calls.
	lastRead int

	// These are what it has done.
	routes, editsUndone, editsTold int
	created                        map[string]bool
}

type facts struct {
	// target is empty unless the rollout is live.
	target  string
	policy  v1alpha1.DeletionPolicy
	routing temporal.Routing
	// rampFails means that the ramping build is beyond doubt worse than Current.
	rampFails bool
	// These are by build ID.
	pinned map[string]int
	serves map[string]bool
	// These are by the name of the Deployment.
	workers, replicas map[string]int32
}

func (r *run) beginPass() *passFacts {
	return &passFacts{before: r.facts(), beganAt: time.Now(), created: map[string]bool{}}
}

func (r *run) facts() facts {
	f := facts{
		policy: r.policy, routing: r.temporal.Routing, rampFails: r.rampFails(),
		pinned: map[string]int{}, serves: map[string]bool{}, workers: map[string]int32{}, replicas: map[string]int32{},
	}
	if r.live() {
		f.target = r.target
	}
	for _, w := range r.temporal.Workflows {
		f.pinned[w.BuildID]++
	}
	for _, d := range model.List[*appsv1.Deployment](r.API, namespace) {
		f.replicas[d.Name] = *d.Spec.Replicas
	}
	needed := r.setup.Queues[:1]
	if current := r.temporal.Versions[f.routing.Current]; current != nil {
		needed = current.Queues
	}
	for _, w := range r.temporal.Workers {
		f.workers[w.Owner]++
		f.serves[w.BuildID] = !slices.ContainsFunc(needed, func(queue string) bool {
			return !slices.ContainsFunc(r.temporal.Workers, func(other *model.Worker) bool { return other.BuildID == w.BuildID && other.Serves(queue) })
		})
	}
	return f
}

func buildOf(o client.Object) string { return o.GetAnnotations()[v1alpha1.BuildIDAnnotation] }

// objectName is that of a pool's Deployment and ScaledObject.
func (r *run) objectName(buildID, pool string) string {
	key := [2]string{buildID, pool}
	if r.names[key] == "" {
		r.names[key] = render.ObjectName(rolloutName, buildID, pool)
	}
	return r.names[key]
}

// replicas returns 0 if there is no such Deployment.
func (r *run) replicas(name string) int32 {
	if d := model.Get[*appsv1.Deployment](r.API, namespace, name); d != nil {
		return *d.Spec.Replicas
	}
	return 0
}

// triggerOf returns the zero value for nil.
func triggerOf(so *stored.ScaledObject) trigger.Trigger {
	if so == nil {
		return trigger.Trigger{}
	}
	request, _ := pacer.RequestOf(so)
	return request.Trigger
}

// routingHeld reports whether a person is in charge of the routing.
func (r *run) routingHeld() bool {
	return r.temporal.Routing.Manager == onCall || r.has(v1alpha1.ConditionRoutingHeld)
}
