package cluster

import (
	"context"
	"slices"
	"syscall"
	"time"
)

// minimumGrace is what a kubelet leaves between SIGTERM and SIGKILL, even if a hook has used up the grace period.
const minimumGrace = 2 * time.Second

// stop takes the containers one step further in the kubelet's order. All hooks begin at
// once. A container gets SIGTERM when its hook has returned and all that started after it
// have ended, or else at the deadline. It returns when the clock alone brings the next step.
func (r *podRunner) stop(ctx context.Context, deadline, now time.Time) (next time.Time) {
	laterOnesRun := false
	for _, c := range slices.Backward(r.containers) {
		process := c.process.Load()
		if process == nil {
			c.finished = true
			continue
		}
		if !c.stopping {
			c.stopping = true
			r.beginHook(ctx, c, process)
		}
		if c.signalledAt.IsZero() && (!now.Before(deadline) || (!c.inHook.Load() && !laterOnesRun)) {
			c.signalledAt = now
			r.log.Info("sending SIGTERM", "container", c.spec.Name)
			_ = process.process.Signal(syscall.SIGTERM) // It fails only if the process has ended.
		}
		due := deadline
		if killAt := c.signalledAt.Add(minimumGrace); killAt.After(due) {
			due = killAt
		}
		if !now.Before(due) {
			process.kill()
		} else if next.IsZero() || due.Before(next) {
			next = due
		}
		laterOnesRun = true
	}
	return next
}

func (r *podRunner) beginHook(ctx context.Context, c *podContainer, process *instance) {
	if !process.hasPreStop() {
		return
	}
	c.inHook.Store(true)
	r.node.running.Go(func() {
		if err := process.preStop(ctx); err != nil {
			r.log.Warn("preStop hook failed", "container", c.spec.Name, "error", err)
		}
		c.inHook.Store(false)
		r.wake()
	})
}
