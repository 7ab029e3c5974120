package scaler

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func TestGuessedTargetSaysWhatTheServerCannotTell(t *testing.T) {
	for release, message := range map[string]string{"1.29.1": "cannot tell whether it was Current", "1.31.0": "is not Current yet"} {
		inWorld(t, func(t *testing.T, w *world) {
			w.release, w.status["v2"] = release, temporal.Draining
			auto := request("v2")
			auto.Trigger.RolloutTarget = policy.TargetAuto
			decision := w.scaler.Decide(t.Context(), auto).Decision
			require.Equal(t, policy.ReasonRolloutTarget, decision.Reason)
			require.Contains(t, decision.Message, message)
		})
	}
}
