//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func TestCopiedManifestTakesNoneOfProductionsWork(t *testing.T) {
	production := newWorld(t, setup{})
	v1 := production.deploy(image("v1"))
	staging := buildWorld(t, setup{server: production.server})
	copied := staging.apply(image("v2"), func(s *spec) { s.Temporal.Namespace = production.namespace })
	assert.True(t, containsAll(staging.awaitStalled("TaskQueueTaken"), `"jobs"`, production.deploymentName()))
	assert.Equal(t, 10, production.share(v1, 10))
	assert.True(t, meta.IsStatusConditionTrue(production.rollout().Status.Conditions, v1alpha1.ConditionReady))

	staging.apply(func(s *spec) { s.TakeOverTaskQueues = []string{"jobs"} })
	staging.awaitReason("Live")
	production.await("the queue to change hands", func() error { return await.Equal(production.share(copied, 1), 1) })
}

func TestSleepingUnversionedFleetMovesToVersioningByStepsAndBack(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	so := w.ownScaledObject(1)
	so.Spec.Triggers[0].Metadata["selectUnversioned"] = "true"
	w.create(w.ownWorker(), so)
	w.result(w.job(worker.JobInput{}))
	w.awaitPods(ownName, 0)
	w.await("Temporal to forget its pollers", func() error { return w.hasNoPollers("", "jobs") })

	v1 := w.apply(image("v1"), progressive(step(50, 0)))
	w.awaitStep(v1, 50)
	require.Empty(t, w.routing().current)
	// The bounds are missed by chance less than once in 10,000 runs.
	assert.InDelta(t, 15, w.share(v1, 30), 11)

	w.mustRun("abort", rolloutName)
	w.await("the ramp to be cleared", w.isRamping("", 0))
	w.throughout(2*time.Second, "the routing spreads", w.isCurrent(""))
	assert.Zero(t, w.share(v1, 5))

	w.mustRun("retry", rolloutName)
	w.awaitStep(v1, 50)
	w.mustRun("promote", rolloutName)
	w.awaitLive(v1)
	w.awaitPods(ownName, 0)

	assert.Contains(t, w.mustRun("rollback", rolloutName), "unversioned workers")
	w.awaitStalled("RolledBack")
	w.await("new workflows to reach the fleet", func() error { return await.Equal(w.share(v1, 1), 0) })
}

func TestSleepingFleetOfActivitiesMovesToVersioningByStepsAndBack(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	w.addPools(userPool{name: "jobs", args: []string{"--activities-only"}})
	caller := w.runUnversionedWorker("caller")
	ranOn := func() string {
		return w.result(w.startOn(caller, worker.Job, worker.JobInput{ActivityQueue: "jobs"})).BuildID
	}
	require.NoError(t, w.hasNoPollers("", "jobs"))

	v1 := w.apply(image("v1", "--activities-only"), progressive(step(50, 0)))
	w.awaitStep(v1, 50)
	w.mustRun("promote", rolloutName)
	w.awaitLive(v1)
	w.await("activities to reach the build", func() error { return await.Equal(ranOn(), v1) })

	w.mustRun("rollback", rolloutName)
	w.await("activities to reach the fleet", func() error { return await.Equal(ranOn(), "") })
	w.awaitPods(nameOf(v1), 0)
}
