package contract

import (
	"testing"
	"testing/synctest"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// The end-to-end suite runs the same cases on the real programs.
func TestModels(t *testing.T) {
	for name, test := range Cases {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(modelRig(t)) }) })
	}
}

func modelRig(t *testing.T) Rig {
	w := model.NewWorld(1, Timings)
	temporal := w.Temporal.Deployment("orders")
	return Rig{
		T: t, Kube: w.API.Client("test"), Temporal: model.TemporalClient{Temporal: w.Temporal}, Namespace: "shop", DeploymentName: "orders",
		Answer: func(pods int32, err error) {
			w.Ask = func(*kedav1alpha1.ScaledObject) (int32, error) { return pods, err }
		},
		Start: func(workflow model.Workflow) func() {
			require.NoError(t, temporal.Start(&workflow))
			return func() { temporal.Signal(&workflow) }
		},
		SpoilSummary: temporal.SpoilSummary,
		Pause:        func() { time.Sleep(model.Step); w.Tick() },
	}
}
