package cluster

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A kubelet waits from 10 s to 5 min, which is too long for a test.
const (
	firstBackoff = time.Second
	maxBackoff   = 30 * time.Second
	// A run as long as this is no crash loop, so the back-off starts over.
	healthyRun = 2 * maxBackoff
)

// The kubelet's reasons for a waiting container.
const (
	reasonCreating    = "ContainerCreating"
	reasonConfigError = "CreateContainerConfigError"
	reasonRunError    = "RunContainerError"
	reasonCrashLoop   = "CrashLoopBackOff"
)

// container is the history of a container's process. The zero value has yet to start.
type container struct {
	starts    int32
	startedAt time.Time // Zero unless it runs.
	readyAt   time.Time
	probing   bool // It has yet to pass its startup probe.
	lastExit  *corev1.ContainerStateTerminated
	waiting   corev1.ContainerStateWaiting
	backoff   time.Duration
	restartAt time.Time
	finished  bool // It will not start again.
}

func (c *container) running() bool { return !c.startedAt.IsZero() }

func (c *container) up() bool { return c.running() && !c.probing }

func (c *container) due(now time.Time) bool {
	return !c.running() && !c.finished && !now.Before(c.restartAt)
}

func (c *container) started(now time.Time, readyDelay time.Duration) {
	c.starts++
	c.startedAt, c.readyAt = now, now.Add(readyDelay)
}

// blocked records why the container could not start, and returns the cause.
func (c *container) blocked(reason string, cause error) error {
	c.waiting = corev1.ContainerStateWaiting{Reason: reason, Message: cause.Error()}
	return cause
}

func (c *container) exited(code int, policy corev1.RestartPolicy, now time.Time) {
	c.lastExit = &corev1.ContainerStateTerminated{
		ExitCode: int32(code), Reason: "Error", StartedAt: apiTime(c.startedAt), FinishedAt: apiTime(now),
	}
	if code == 0 {
		c.lastExit.Reason = "Completed"
	}
	if now.Sub(c.startedAt) >= healthyRun {
		c.backoff = 0
	}
	c.backoff = min(max(2*c.backoff, firstBackoff), maxBackoff)
	c.startedAt, c.restartAt = time.Time{}, now.Add(c.backoff)
	c.waiting = corev1.ContainerStateWaiting{
		Reason: reasonCrashLoop, Message: fmt.Sprintf("back-off %v restarting failed container", c.backoff),
	}
	c.finished = policy == corev1.RestartPolicyNever || (policy == corev1.RestartPolicyOnFailure && code == 0)
}

func (c *container) phase() corev1.PodPhase {
	switch {
	case c.finished && c.lastExit != nil && c.lastExit.ExitCode == 0:
		return corev1.PodSucceeded
	case c.finished:
		return corev1.PodFailed
	case c.starts == 0:
		return corev1.PodPending
	default:
		return corev1.PodRunning
	}
}

func (c *container) status(spec corev1.Container, now time.Time) corev1.ContainerStatus {
	status := corev1.ContainerStatus{
		Name:                 spec.Name,
		Image:                spec.Image,
		Started:              new(c.up()),
		Ready:                c.up() && !now.Before(c.readyAt),
		RestartCount:         max(0, c.starts-1),
		LastTerminationState: corev1.ContainerState{Terminated: c.lastExit},
	}
	switch {
	case c.running():
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: apiTime(c.startedAt)}
	case c.finished && c.lastExit != nil:
		status.State, status.LastTerminationState = status.LastTerminationState, corev1.ContainerState{}
	default:
		status.State.Waiting = new(c.waiting)
	}
	return status
}

// apiTime drops what the API server would, so that a status compares equal to its stored copy.
func apiTime(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
