package cluster

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/fake"
)

// Each step of these shells notes itself in the file "story", and the test lets it go on by creating a file.
const shellPod = `
nodeName: local
initContainers:
  - name: sidecar
    restartPolicy: Always
    args: [-c, 'cd $DIR; trap "echo sidecar-term >>story; exit" TERM; echo sidecar >>story; while :; do sleep 0.02; done']
    startupProbe:
      exec: {command: [sh, -c, 'cd $DIR; test -e up && grep -q sidecar story && echo probed >>story']}
      periodSeconds: 1
      timeoutSeconds: 60
      failureThreshold: 600
    lifecycle: {preStop: {exec: {command: [sh, -c, 'touch $DIR/draining']}}}
containers:
  - name: worker
    args: [-c, 'cd $DIR; trap "echo worker-term >>story" TERM; echo worker >>story; until test -e exit; do sleep 0.02; done; echo worker-exit >>story']
    lifecycle: {preStop: {exec: {command: [sh, -c, 'cd $DIR; until test -e drained; do sleep 0.02; done; echo hook-end >>story']}}}
`

// shells drives a runner by hand, on a clock of its own.
type shells struct {
	*testing.T
	*podRunner
	pod *corev1.Pod
	dir string
	now time.Time
}

func startShells(t *testing.T) *shells {
	t.Parallel()
	s := &shells{T: t, pod: podWith(t, shellPod), dir: t.TempDir(), now: epoch}
	env := []corev1.EnvVar{{Name: "DIR", Value: s.dir}}
	s.pod.Spec.InitContainers[0].Env, s.pod.Spec.Containers[0].Env = env, env
	client := fake.NewClientset(s.pod).CoreV1()
	s.podRunner = &podRunner{
		node: &localNode{client: client, worker: "sh", dir: workDir{logs: s.dir}}, pods: client.Pods(s.pod.Namespace),
		log: slog.New(slog.DiscardHandler), containers: containersOf(s.pod),
	}
	t.Cleanup(func() {
		for _, c := range s.containers {
			c.kill()
		}
		s.node.running.Wait()
	})
	s.awaitStory("sidecar")
	assert.Equal(t, corev1.PodPending, s.phase())
	s.allow("up")
	s.awaitStory("sidecar probed worker")
	s.pod.DeletionTimestamp, s.pod.DeletionGracePeriodSeconds = new(metav1.NewTime(s.now)), new(int64(30))
	return s
}

func (s *shells) allow(step string) {
	require.NoError(s, os.WriteFile(filepath.Join(s.dir, step), nil, 0o600))
}

func (s *shells) until(check func(*assert.CollectT)) {
	s.Helper()
	require.EventuallyWithT(s, func(c *assert.CollectT) {
		require.NoError(c, s.sync(s.Context(), s.pod, s.now))
		check(c)
	}, time.Minute, 20*time.Millisecond)
}

func (s *shells) story() string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "story"))
	return strings.Join(strings.Fields(string(text)), " ")
}

func (s *shells) awaitStory(want string) {
	s.Helper()
	s.until(func(c *assert.CollectT) { require.Equal(c, want, s.story()) })
}

// phase is empty once the pod is gone.
func (s *shells) phase() corev1.PodPhase {
	pod, err := s.pods.Get(context.Background(), s.pod.Name, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	return pod.Status.Phase
}

func TestSidecarStartsFirstAndStopsLast(t *testing.T) {
	s := startShells(t)
	s.until(func(c *assert.CollectT) {
		require.FileExists(c, filepath.Join(s.dir, "draining"), "its hook does not wait for the worker's")
		require.False(c, s.containers[0].inHook.Load())
	})
	s.allow("drained")
	s.awaitStory("sidecar probed worker hook-end worker-term")
	assert.Equal(t, corev1.PodRunning, s.phase())
	s.allow("exit")
	s.until(func(c *assert.CollectT) { require.Empty(c, s.phase()) })
	assert.Equal(t, "sidecar probed worker hook-end worker-term worker-exit sidecar-term", s.story())
}

func TestGracePeriodEndsAHookAndThenTheProcess(t *testing.T) {
	s := startShells(t)
	require.NoError(t, s.sync(t.Context(), s.pod, s.now))
	s.now = s.nextDeadline(s.now)
	require.Equal(t, epoch.Add(30*time.Second), s.now)
	s.until(func(c *assert.CollectT) {
		require.Contains(c, s.story(), "worker-term")
		require.Contains(c, s.story(), "sidecar-term")
	})
	assert.Equal(t, corev1.PodRunning, s.phase())
	s.now = s.nextDeadline(s.now)
	require.Equal(t, epoch.Add(30*time.Second+minimumGrace), s.now)
	s.until(func(c *assert.CollectT) { require.Empty(c, s.phase()) })
	assert.EqualValues(t, 137, s.worker().lastExit.ExitCode)
}

func TestEachPodHasItsOwnSidecarPorts(t *testing.T) {
	ports := podPorts{listen: 20001, http: 20002}
	assert.Equal(t, "127.0.0.1:20001", ports.localAddress("127.0.0.1:17233"))
	assert.Equal(t, "temporal:17233", ports.localAddress("temporal:17233"))
	assert.Equal(t, []string{"sidecar", "--listen=127.0.0.1:20001", "--http=127.0.0.1:20002"}, ports.localArgs([]string{"sidecar"}))
	assert.Equal(t, []string{"sidecar", "drain", "--listen=127.0.0.1:20001"}, ports.localArgs([]string{"sidecar", "drain"}))

	spec := corev1.Container{Ports: []corev1.ContainerPort{{Name: "drain", ContainerPort: 17234}}}
	for _, port := range []string{"17234", "drain"} {
		url, err := ports.url(&corev1.HTTPGetAction{Port: intstr.Parse(port), Path: "/drained"}, spec)
		require.NoError(t, err)
		assert.Equal(t, "http://127.0.0.1:20002/drained", url)
	}
	_, err := ports.url(&corev1.HTTPGetAction{Port: intstr.FromInt32(8080)}, spec)
	assert.ErrorContains(t, err, "only to port 17234")
}
