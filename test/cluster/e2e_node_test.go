//go:build e2e

package cluster_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/neaptide-dev/neaptide/test/cluster"
)

const stubbornPod = `
apiVersion: v1
kind: Pod
metadata:
  name: stubborn
  labels: {app: stubborn}
  annotations: {test.neaptide.dev/ready-after: 1s}
spec:
  terminationGracePeriodSeconds: 2
  volumes: [{name: login, secret: {secretName: login}}]
  containers:
    - name: shell
      image: shell
      args: [-c, 'trap "echo SIGTERM" TERM; while :; do cat "$KEY_PATH"; sleep 0.1; done']
      env: [{name: KEY_PATH, value: /etc/login/key}]
      volumeMounts: [{name: login, mountPath: /etc/login}]
`

const loginSecret = `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {key: %s}}`

// The pod is a shell here, to show what a process sees.
func TestPodFromMissingSecretToForcedEnd(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{Dir: artifactDir(t), Worker: "sh", WithoutKEDA: true})
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	f := &fixture{cluster: c, kube: kubernetes.NewForConfigOrDie(c.Config)}
	awaitLog := func(text string) {
		t.Helper()
		eventually(t, func(collect *assert.CollectT) {
			log, _ := os.ReadFile(c.PodLog("default", "stubborn"))
			require.Contains(collect, string(log), text)
		})
	}

	f.apply(t, stubbornPod)
	f.awaitPod(t, "stubborn", func(status corev1.ContainerStatus) bool {
		return status.State.Waiting != nil && status.State.Waiting.Reason == "ContainerCreating"
	})
	began := time.Now()
	f.apply(t, fmt.Sprintf(loginSecret, "first"))
	f.awaitPod(t, "stubborn", ready)
	require.GreaterOrEqual(t, time.Since(began), time.Second, "ready too soon")
	awaitLog("first")
	f.apply(t, fmt.Sprintf(loginSecret, "second"))
	awaitLog("second")

	began = time.Now()
	require.NoError(t, f.kube.CoreV1().Pods("default").Delete(t.Context(), "stubborn", metav1.DeleteOptions{}))
	awaitLog("SIGTERM")
	eventually(t, func(collect *assert.CollectT) { require.Empty(collect, f.pods(t.Context(), collect, "stubborn")) })
	require.GreaterOrEqual(t, time.Since(began), 2*time.Second, "killed too soon")
}
