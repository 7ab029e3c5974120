package adopt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/cli/convert"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// convertWorker works out the WorkerRollout and its WorkerConnection, unless they exist.
func (a *adoption) convertWorker(ctx context.Context) error {
	if a.rollout != nil {
		return a.findConnection(ctx, nil)
	}
	if a.oldConnection == nil {
		_, name := convert.ConnectionOf(document(a.worker))
		return fmt.Errorf("connection %q of %s does not exist. Create it again", name, document(a.worker))
	}
	documents := []convert.Document{document(a.oldConnection), document(a.worker)}
	for _, t := range a.templates {
		documents = append(documents, document(t))
	}
	result, err := convert.Manifests(documents, a.Convert)
	if err != nil {
		return err
	}
	a.plan.Notes, a.newRollout = result.Notes, &stored.WorkerRollout{WorkerRollout: *result.Rollouts[0]}
	a.rollout = a.newRollout.DeepCopy()
	// A revision must hold the template with the defaults that the spec will get, or the spec would be a new build.
	if err := a.cluster.Create(ctx, a.rollout, client.DryRunAll); err != nil {
		return fmt.Errorf("%w\nCorrect that in %s, and run this again", err, document(a.worker))
	}
	a.rollout.UID = ""
	return a.findConnection(ctx, &stored.WorkerConnection{WorkerConnection: *result.Connections[0]})
}

// findConnection prefers one that exists, such as for an earlier adoption or for the scaler alone.
func (a *adoption) findConnection(ctx context.Context, converted *stored.WorkerConnection) error {
	a.connection = &stored.WorkerConnection{}
	key := client.ObjectKey{Namespace: a.Worker.Namespace, Name: a.rollout.Spec.Temporal.Connection}
	switch err := a.cluster.Get(ctx, key, a.connection); {
	case absent(err) && converted != nil:
		a.connection, a.newConnection = converted.DeepCopy(), converted
		return a.cluster.Create(ctx, a.connection, client.DryRunAll)
	case err != nil:
		return fmt.Errorf("read WorkerConnection %s: %w", key, err)
	case a.connection.Unreadable != nil:
		return unreadable("WorkerConnection", a.connection, a.connection.Unreadable)
	case converted != nil && converted.Spec.Address != a.connection.Spec.Address:
		return fmt.Errorf("WorkerConnection %s has the address %s, and the workers use %s. Correct it or delete it",
			key, a.connection.Spec.Address, converted.Spec.Address)
	}
	return nil
}

func (a *adoption) addStep(do func(context.Context) error, format string, args ...any) {
	a.plan.Steps = append(a.plan.Steps, Step{Description: fmt.Sprintf(format, args...), Do: do})
}

func (a *adoption) create(o client.Object) func(context.Context) error {
	return func(ctx context.Context) error { return a.cluster.Create(ctx, o) }
}

func (a *adoption) planConnection() {
	if c := a.newConnection; c != nil {
		a.addStep(a.create(c), "Create WorkerConnection %s, for %s", c.Name, c.Spec.Address)
	}
}

func (a *adoption) planRollout() {
	if a.newRollout != nil {
		a.addStep(a.create(a.newRollout), "Create WorkerRollout %s, with build %s as its target", a.Worker.Name, a.status.Target.BuildID)
	}
	a.addStep(a.awaitRollout, "Wait until Neaptide runs these builds")
}

func (a *adoption) awaitRollout(ctx context.Context) error {
	why := errors.New("nothing has looked at the WorkerRollout: check Neaptide with neaptide doctor")
	if wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, a.Timeout, true, func(ctx context.Context) (bool, error) {
		var r stored.WorkerRollout
		if err := a.cluster.Get(ctx, a.Worker, &r); err != nil && ctx.Err() == nil {
			why = err
		} else if ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
			why = errors.New(ready.Message)
		}
		return len(r.Status.Versions) > 0, nil
	}) != nil {
		return fmt.Errorf("waited %s for Neaptide: %w", a.Timeout, why)
	}
	return nil
}
