//go:build e2e

package cluster_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/neaptide-dev/neaptide/test/cluster"
)

// fixture is a cluster and a Temporal server, with their clients.
type fixture struct {
	cluster  *cluster.Cluster
	temporal *cluster.Temporal
	kube     kubernetes.Interface
	client   client.Client
}

const temporalNamespace = "tests"

func startFixture(t *testing.T, dir string) *fixture {
	t.Helper()
	worker := filepath.Join(dir, "worker")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", worker, "../worker/cmd/worker").CombinedOutput()
	require.NoError(t, err, "%s", output)

	f, began := &fixture{}, time.Now()
	f.cluster, err = cluster.Start(t.Context(), cluster.Options{Dir: dir, Worker: worker, HPASyncPeriod: time.Second})
	require.NoError(t, err)
	t.Cleanup(f.cluster.Stop)
	t.Logf("cluster started in %v", time.Since(began))
	f.kube = kubernetes.NewForConfigOrDie(f.cluster.Config)

	began = time.Now()
	f.temporal, err = cluster.StartTemporal(t.Context(), cluster.TemporalOptions{Dir: dir, Fast: true, Persistent: true})
	require.NoError(t, err)
	t.Cleanup(f.temporal.Stop)
	t.Logf("Temporal started in %v", time.Since(began))
	require.NoError(t, f.temporal.CreateNamespace(t.Context(), temporalNamespace))
	f.client, err = client.Dial(client.Options{
		HostPort: f.temporal.Address, Namespace: temporalNamespace, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	require.NoError(t, err)
	t.Cleanup(f.client.Close)
	return f
}

// artifactDir keeps the logs when the test is run with -artifacts.
func artifactDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.Abs(t.ArtifactDir())
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.Remove(filepath.Join(dir, "worker")) })
	return dir
}

const deploymentManifest = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
        - name: worker
          image: worker
          args: [--queues=%[1]s, --heartbeat=1s, %[4]s]
          env:
            - {name: TEMPORAL_ADDRESS, value: "%[2]s"}
            - {name: TEMPORAL_NAMESPACE, value: %[3]s}
            - {name: TEMPORAL_DEPLOYMENT_NAME, value: %[1]s}
            - {name: TEMPORAL_WORKER_BUILD_ID, value: v1}
`

// deploy runs one worker. The name is also its task queue and its Worker Deployment.
func (f *fixture) deploy(t *testing.T, name string, args ...string) {
	t.Helper()
	f.apply(t, fmt.Sprintf(deploymentManifest, name, f.temporal.Address, temporalNamespace, strings.Join(args, ", ")))
}

func (f *fixture) apply(t *testing.T, manifest string) {
	t.Helper()
	require.NoError(t, f.cluster.Apply(t.Context(), []byte(manifest)))
}

// promote makes a deployed worker Current, as soon as it has registered.
func (f *fixture) promote(t *testing.T, name string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		_, err := f.client.WorkerDeploymentClient().GetHandle(name).
			SetCurrentVersion(t.Context(), client.WorkerDeploymentSetCurrentVersionOptions{BuildID: "v1"})
		require.NoError(c, err)
	})
}

func (f *fixture) start(t *testing.T, queue, workflowType string, args ...any) client.WorkflowRun {
	t.Helper()
	run, err := f.client.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: queue}, workflowType, args...)
	require.NoError(t, err)
	return run
}

func (f *fixture) pods(ctx context.Context, c *assert.CollectT, app string) []corev1.Pod {
	pods, err := f.kube.CoreV1().Pods("default").List(ctx, metav1.ListOptions{LabelSelector: "app=" + app})
	require.NoError(c, err)
	return pods.Items
}

// awaitPod waits until an app has one pod, whose container's status passes the check.
func (f *fixture) awaitPod(t *testing.T, app string, check func(corev1.ContainerStatus) bool) (pod corev1.Pod) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		pods := f.pods(t.Context(), c, app)
		require.Len(c, pods, 1)
		pod = pods[0]
		require.Len(c, pod.Status.ContainerStatuses, 1)
		require.True(c, check(pod.Status.ContainerStatuses[0]), "%v", &pod.Status)
	})
	return pod
}

func ready(status corev1.ContainerStatus) bool { return status.Ready }

const patience = time.Minute

func eventually(t *testing.T, condition func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, condition, patience, 100*time.Millisecond)
}

func resultOf[T any](t *testing.T, run client.WorkflowRun) (result T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, run.Get(ctx, &result))
	return result
}

func TestCluster(t *testing.T) {
	f := startFixture(t, artifactDir(t))
	t.Run("running", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"pod serves every workflow":        f.testPodServesEveryWorkflow,
			"stopped worker hands work back":   f.testStoppedWorkerHandsWorkBack,
			"build dies after its first poll":  f.testBuildDiesAfterFirstPoll,
			"crash loop is reported":           f.testCrashLoopIsReported,
			"killed pod restarts":              f.testKilledPodRestarts,
			"deletion is graceful":             f.testDeletionIsGraceful,
			"selector leaves pod pending":      f.testSelectorLeavesPodPending,
			"HPA scales through KEDA":          f.testHPAScalesThroughKEDA,
			"service account is bound by RBAC": f.testServiceAccountIsBoundByRBAC,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	})
	t.Run("servers restart with their data", f.testServersRestartWithTheirData)
	t.Run("only loopback is bound", testOnlyLoopbackIsBound)
	t.Run("stop leaves no child", f.testStopLeavesNoChild)
}
