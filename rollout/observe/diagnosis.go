package observe

import (
	"context"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/rollout/config"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/workload"
)

// diagnosisLife is how long a look at work that may not be able to run serves further passes.
const diagnosisLife = 8 * time.Second

// aged is the latest result of a read. It stands until another succeeds, so that a slow pass does not make Degraded come and go.
type aged[T any] struct {
	value T
	at    time.Time
}

func (a aged[T]) isDue() bool { return time.Since(a.at) >= diagnosisLife }

// addDiagnoses renews, as far as the time allows, what shows whether work can run. A control's answer does not wait for that.
func (o Observer) addDiagnoses(ctx context.Context, w *World, reader temporalReader, hurry bool) {
	s, m := &w.Snapshot, o.Memory
	foreign, ignored := foreignVersions(w), plan.IgnoredQueues(&o.Rollout.Spec, *s)
	maps.DeleteFunc(m.foreign, func(id string, _ aged[plan.ForeignVersion]) bool { return !slices.Contains(foreign, id) })
	maps.DeleteFunc(m.ignored, func(id temporal.QueueID, _ aged[plan.IgnoredQueue]) bool { return !slices.Contains(ignored, id) })

	due := o.duePools(w)
	for _, id := range foreign {
		if m.foreign[id].isDue() {
			due = append(due, func(ctx context.Context) error { return o.readForeign(ctx, reader, id, s.Routing.Routes(id)) })
		}
	}
	for _, id := range ignored {
		if m.ignored[id].isDue() {
			due = append(due, func(ctx context.Context) error { return o.readIgnored(ctx, reader, id) })
		}
	}
	if len(due) > 0 && len(s.Requests) == 0 {
		m.Diagnoses.Spend(budget.WithPriority(ctx, budget.Bulk), hurry, len(due), func(ctx context.Context, i int) {
			if err := due[i](ctx); err != nil && ctx.Err() == nil {
				ctrl.LoggerFrom(ctx).V(1).Info("Cannot look for work that cannot run", "error", err)
			}
		})
	}

	for _, b := range s.Builds {
		for i := range b.Pools {
			b.Pools[i].Diagnosis = m.pool(b.Pools[i].DeploymentName).diagnosis.value
		}
	}
	for _, id := range foreign {
		v := m.foreign[id].value
		v.ID, v.Status = id, w.Link.Deployment.Summary(id).Status
		s.Foreign = append(s.Foreign, v)
	}
	for _, id := range ignored {
		if read, known := m.ignored[id]; known {
			s.Ignored = append(s.Ignored, read.value)
		}
	}
}

// duePools returns a read for each pool that needs a fresh diagnosis, and forgets those of the pools that need none.
func (o Observer) duePools(w *World) (reads []func(context.Context) error) {
	for _, b := range w.Snapshot.Builds {
		for _, pool := range b.Pools {
			last, build := &o.Memory.pool(pool.DeploymentName).diagnosis, w.Builds[b.ID]
			if !pool.HasDeployment || !plan.NeedsDiagnosis(time.Now(), pool) {
				*last = aged[plan.Diagnosis]{}
			} else if last.isDue() {
				reads = append(reads, func(ctx context.Context) error {
					diagnosis, err := o.diagnose(ctx, build, workload.Find[*appsv1.Deployment](build.Objects, pool.Name))
					if err == nil {
						*last = aged[plan.Diagnosis]{diagnosis, time.Now()}
					}
					return err
				})
			}
		}
	}
	return reads
}

// diagnose looks for the config itself. A pod that waits for a volume says only that it is being created.
func (o Observer) diagnose(ctx context.Context, b Build, d *appsv1.Deployment) (plan.Diagnosis, error) {
	pods, err := readPods(ctx, o.Reader, d)
	if err != nil {
		return plan.Diagnosis{}, err
	}
	diagnosis := plan.Diagnosis{Taken: true, Pods: pods}
	missing, err := config.Missing(ctx, o.Reader, d.Namespace, &d.Spec.Template.Spec)
	for _, name := range missing {
		text := name.String()
		for _, c := range b.Revision.Config.List() {
			if c.Kind == name.Kind && c.CopyName(o.Rollout.Name, b.Revision.BuildID) == name.Name {
				text += ", the build's copy of " + c.Name + ","
			}
		}
		diagnosis.Missing = append(diagnosis.Missing, text)
	}
	return diagnosis, err
}

// foreignVersions returns, in order, those that get traffic or that Temporal has not found drained.
func foreignVersions(w *World) (ids []string) {
	for id, v := range w.Link.Deployment.Versions {
		if _, ours := w.Builds[id]; !ours && (v.Status == temporal.Draining || v.Status.GetsTraffic()) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (o Observer) readForeign(ctx context.Context, reader temporalReader, buildID string, routed bool) error {
	pinned, err := reader.client.CountPinnedWorkflows(ctx, reader.deploymentName, buildID)
	v := plan.ForeignVersion{Pinned: plan.Read(pinned, nil)}
	if err == nil && (routed || pinned > 0) {
		v.Queues, err = reader.backlogs(ctx, buildID)
	}
	if err == nil && slices.ContainsFunc(v.Queues, func(q plan.Queue) bool { return q.Unpolled }) {
		var wakers plan.Wakers
		wakers, err = o.wakers(ctx)
		v.HasWaker = wakers.WakeVersion(reader.deploymentName, buildID)
	}
	if err == nil {
		o.Memory.foreign[buildID] = aged[plan.ForeignVersion]{v, time.Now()}
	}
	return err
}

func (o Observer) readIgnored(ctx context.Context, reader temporalReader, id temporal.QueueID) (err error) {
	q := plan.IgnoredQueue{ID: id}
	if q.Queue, err = reader.client.DescribeQueue(ctx, id, temporal.WithStats); err == nil && q.Owner == "" && q.Sum.Waiting() > 0 {
		var wakers plan.Wakers
		wakers, err = o.wakers(ctx)
		q.HasWaker = wakers.WakeUnversioned(id.Name)
	}
	if err == nil {
		o.Memory.ignored[id] = aged[plan.IgnoredQueue]{q, time.Now()}
	}
	return err
}
