package trigger

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func TestMetadataParsesBack(t *testing.T) {
	name := rapid.StringMatching(`[a-zA-Zé\\,$]([a-z\\, /:]{0,8}[a-z\\,])?`)
	names := rapid.OneOf(rapid.Just[[]string](nil), rapid.SliceOfNDistinct(name, 1, 4, rapid.ID))
	duration := rapid.Map(rapid.Int64Range(0, 1e15), func(n int64) time.Duration { return time.Duration(n) })
	rapid.Check(t, func(t *rapid.T) {
		want := Trigger{
			Source:         temporal.Source{Connection: "temporal", Namespace: name.Draw(t, "namespace")},
			DeploymentName: "shop/orders", BuildID: name.Draw(t, "buildID"),
			Settings: policy.Settings{
				TaskQueues: names.Draw(t, "queues"), AwaitTaskQueues: names.Draw(t, "awaited"),
				QueueTypes:                rapid.SampledFrom([][]temporal.QueueType{nil, {temporal.Nexus, temporal.Activity}}).Draw(t, "types"),
				TargetQueueSize:           rapid.Int64Range(1, 1e9).Draw(t, "size"),
				ActivationTargetQueueSize: rapid.Int64Range(0, 1e9).Draw(t, "activation"),
				TargetSlotUtilization:     rapid.Int64Range(1, 100).Draw(t, "utilization"),
				TargetBacklogAge:          duration.Draw(t, "age"),
				ScaleDownWindow:           duration.Draw(t, "window"),
				AllowPacking:              rapid.Bool().Draw(t, "packing"),
				MinCount:                  rapid.Int32Range(1, 100_000).Draw(t, "minCount"),
				Floor:                     rapid.Int32Range(0, 100_000).Draw(t, "floor"),
				RolloutTarget:             rapid.SampledFrom([]policy.TargetMode{policy.TargetAuto, policy.TargetAlways, policy.TargetNever}).Draw(t, "target"),
				TargetTimeout:             duration.Draw(t, "timeout"),
			},
		}
		got, err := Parse(want.Metadata())
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

// Whatever Parse accepts must be safe to divide by, and mean the same when written out again.
func FuzzParse(f *testing.F) {
	for _, k := range keys {
		for _, value := range []string{"0", "1e3", "5m", "True", `a\, b\\,c\`, "\xff"} {
			f.Add(k.name, value)
		}
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		parsed, err := Parse(with(key, value))
		if err != nil {
			require.ErrorContains(t, err, "trigger key")
			return
		}
		require.Positive(t, min(parsed.TargetQueueSize, parsed.TargetSlotUtilization, int64(parsed.MinCount)))
		again, err := Parse(parsed.Metadata())
		require.NoError(t, err)
		again.APIKey = parsed.APIKey
		require.Equal(t, parsed, again)
	})
}
