package contract

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// The end-to-end suite runs the same cases on the real programs.
func TestModels(t *testing.T) {
	for name, test := range Cases {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(modelRig(t)) }) })
	}
	t.Run("overcounting", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { Overcounting(modelRig(t), "typescript-"+model.OvercountingSDK) })
	})
}

func modelRig(t *testing.T) Rig {
	w := model.NewWorld(1, Timings)
	return Rig{
		T: t, Kube: w.API.Client("test"), Temporal: model.TemporalClient{Temporal: w.Temporal}, Namespace: "shop", DeploymentName: "orders",
		Answer: func(pods int32, err error) {
			w.Ask = func(*stored.ScaledObject) (int32, error) { return pods, err }
		},
		Start: func(workflow model.Workflow) func() {
			deployment := w.Temporal.Serving(workflow.Queue)
			require.NoError(t, deployment.Start(&workflow))
			return func() { deployment.Signal(&workflow) }
		},
		SpoilSummary: w.Temporal.Deployment("orders").SpoilSummary,
		Pause:        func() { time.Sleep(model.Step); w.Tick() },
	}
}
