// Package adopt takes live workers over from temporal-worker-controller, with their pods and routing as they are.
//
// A plan is worked out from the cluster alone, and holds only the steps that are
// still to do. So an adoption that was interrupted goes on from a new plan.
package adopt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/cli/convert"
)

// Options say what to adopt.
type Options struct {
	// Worker names the WorkerDeployment, and the WorkerRollout that it becomes.
	Worker  client.ObjectKey
	Convert convert.Options
	// ControllerNamespace is where to look for the controller. Empty means everywhere.
	ControllerNamespace string
	// Timeout bounds the wait for Neaptide to take the workers up.
	Timeout time.Duration
}

// Step is one write, or one wait.
type Step struct {
	Description string
	Do          func(context.Context) error
}

// Plan is what is left to do. It has no steps once the worker is adopted.
type Plan struct {
	Steps []Step
	Notes []convert.Note
	// Refusal says why no step may be taken yet, or is nil.
	Refusal error
}

// NewPlan reads the cluster, and writes nothing.
func NewPlan(ctx context.Context, cluster client.Client, options Options) (Plan, error) {
	a := &adoption{cluster: cluster, Options: options}
	if err := a.readWorker(ctx); err != nil || a.worker == nil {
		return Plan{}, err
	}
	for _, read := range []func(context.Context) error{a.readTemplates, a.readConnection, a.convertWorker, a.readBuilds, a.readAutoscalers} {
		if err := read(ctx); err != nil {
			return Plan{}, err
		}
	}
	// The order matters. Until the Deployments have a new owner, removing the worker would delete them.
	for _, add := range []func(){a.planBackup, a.planConnection, a.planBuilds, a.planAutoscalers, a.planRollout, a.planRemoval} {
		add()
	}
	a.plan.Refusal = errors.Join(a.checkController(ctx), a.checkWebhooks(ctx))
	return a.plan, nil
}

// Run takes the steps, and calls begin before each.
func (p Plan) Run(ctx context.Context, begin func(Step)) error {
	if p.Refusal != nil {
		return p.Refusal
	}
	for _, step := range p.Steps {
		begin(step)
		if err := step.Do(ctx); err != nil {
			return fmt.Errorf("%w\nThe workers keep running. Run the same command again to go on", err)
		}
	}
	return nil
}
