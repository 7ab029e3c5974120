//go:build e2e

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	temporalclient "go.temporal.io/sdk/client"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/worker"
)

var soak = flag.Duration("soak", 0, "how long TestSoak runs")

func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("run make soak")
	}
	own := ownSite(t, cluster.Options{KEDAWebhooks: true}, installForFastTests)
	w := buildWorld(t, setup{site: own, ownServer: &cluster.TemporalOptions{Fast: true, Persistent: true}})
	w.killsAPIServer = true
	w.deploy(image("v0", "--slots=4"), deleteAtOnce, progressive(step(50, 10)), noAnalysis, func(s *spec) {
		s.Scaling.MinCount, s.Scaling.MaxReplicas = 2, 5
	})
	ctx, stop := context.WithTimeout(t.Context(), *soak)
	defer stop()
	started := make(chan []workflowRun)
	go func() { started <- w.stubbornLoad(ctx) }()

	victims := []*cluster.Process{w.neaptide.Process, w.KEDAOperator, w.server.Process, w.APIServer}
	kills := 0
	for ; ctx.Err() == nil; kills++ {
		// Three deploys to four kills, so that each victim dies at each stage of a rollout.
		if kills%4 != kills/4%4 {
			w.write(image(fmt.Sprint("v", kills+1), "--slots=4"))
		}
		time.Sleep(time.Duration(2+kills*7%19) * time.Second)
		victim := victims[kills%len(victims)]
		victim.Kill()
		time.Sleep(12 * time.Second)
		require.NoError(t, victim.Restart(t.Context()))
		w.await("the API server", func() error { return w.Kube.Get(t.Context(), w.key("temporal"), w.connection()) })
		time.Sleep(10 * time.Second)
	}

	runs, retried, builds := <-started, 0, map[string]bool{}
	for _, run := range runs {
		result := w.result(run)
		if builds[result.BuildID] = true; result.Attempt > 1 {
			retried++
		}
	}
	t.Logf("%d workflows completed on %d builds through %d kills. The activities of %d were retried", len(runs), len(builds), kills, retried)
	last := w.deploy()
	w.awaitOnly(last)
	w.awaitPods(nameOf(last), 0)
	for _, name := range w.history.deployments() {
		assert.NotContains(t, w.history.sizes(name), int32(1), "%s was a partial gang", name)
	}

	rollout := w.rollout()
	require.NoError(t, w.Kube.Delete(t.Context(), rollout))
	w.awaitGone(rollout)
	w.await("nothing to be left", func() error {
		var pods corev1.PodList
		var hpas autoscalingv2.HorizontalPodAutoscalerList
		return errors.Join(w.Kube.List(t.Context(), &pods, client.InNamespace(w.namespace)), w.Kube.List(t.Context(), &hpas, client.InNamespace(w.namespace)),
			await.Equal(len(pods.Items)+len(hpas.Items), 0), w.hasOnly(), await.That(!w.routing().exists, "Temporal has the deployment"))
	})
}

// stubbornLoad starts jobs in waves until ctx ends, and asks again while Temporal is down.
func (w *world) stubbornLoad(ctx context.Context) (runs []workflowRun) {
	for n := 0; ctx.Err() == nil; time.Sleep(time.Duration(400+n/60%2*1600) * time.Millisecond) {
		options := temporalclient.StartWorkflowOptions{
			ID: fmt.Sprint("soak-", n), TaskQueue: "jobs", WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		}
		if run, err := w.temporal.ExecuteWorkflow(w.Context(), options, worker.Job, worker.JobInput{Duration: time.Duration(n%8) * time.Second}); err == nil {
			runs, n = append(runs, run), n+1
		}
	}
	return runs
}
