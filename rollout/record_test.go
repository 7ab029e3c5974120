package rollout

import (
	"cmp"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func TestAVersionsOwnWordBeatsItsSummary(t *testing.T) {
	drainedAt := time.Now().Add(-time.Minute).Truncate(time.Second)
	drained, draining := plan.Version{Status: plan.Drained, DrainedAt: drainedAt}, plan.Version{Status: plan.Draining}
	for name, c := range map[string]struct {
		summary    plan.Status
		wasDrained bool
		sampled    policy.Status
		own        plan.Version
		err        error
		want       plan.Status
		wantReads  int
	}{
		"one that drains costs no read":             {sampled: policy.Draining, want: plan.Draining},
		"the scaler has seen it drained":            {sampled: policy.Drained, own: drained, want: plan.Drained, wantReads: 1},
		"the summary has stuck even earlier":        {summary: plan.Ramping, sampled: policy.Drained, own: drained, want: plan.Drained, wantReads: 1},
		"the scaler's sample is out of date":        {sampled: policy.Drained, own: draining, want: plan.Draining, wantReads: 1},
		"a doubt that cannot be settled":            {sampled: policy.Drained, err: errors.New("down"), want: plan.Draining, wantReads: 1},
		"the scaler has no sample any more":         {wasDrained: true, own: drained, want: plan.Drained, wantReads: 1},
		"it has had traffic again":                  {wasDrained: true, own: draining, want: plan.Draining, wantReads: 1},
		"a failed read does not restart its clock":  {wasDrained: true, err: errors.New("down"), want: plan.Drained, wantReads: 1},
		"only the summary is left of a half delete": {wasDrained: true, own: plan.Version{Status: plan.NotRegistered}, want: plan.Drained, wantReads: 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.edit(func(r *v1alpha1.WorkerRollout) {
				r.Spec.UnsafeBuildID, r.Spec.Sunset.DeleteDelay = "v0", v1alpha1.NewDuration(time.Hour)
			})
			f.reconcile(2)
			f.edit(func(r *v1alpha1.WorkerRollout) { r.Spec.UnsafeBuildID = "v1" })
			f.summary = cmp.Or(c.summary, plan.Draining)
			if c.wasDrained {
				f.sampled, f.record = policy.Drained, func() (plan.Version, error) { return drained, nil }
			}
			f.reconcile(2)

			reads := 0
			f.sampled, f.record = c.sampled, func() (plan.Version, error) { reads++; return c.own, c.err }
			f.restart()
			f.reconcile(1)
			v0 := f.rollout.Status.Versions[1]
			require.EqualValues(t, c.want, v0.Status)
			if c.want == plan.Drained {
				require.WithinDuration(t, drainedAt.Add(time.Hour), v0.DeleteAfter.Time, 0)
			}
			require.Equal(t, c.wantReads, reads)
		})
	}
}
