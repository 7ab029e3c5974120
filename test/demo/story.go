package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	temporalclient "go.temporal.io/sdk/client"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

const promotionGoal = 3 * time.Second

// story has a method for each chapter. One that does not end as told returns an error.
type story struct {
	*demo
	v1 string // The first build's ID.
}

func (d *demo) tell(ctx context.Context) error {
	s := &story{demo: d}
	d.timeline = newTimeline(d.Kube, d.screen)
	chapters := []struct {
		title string
		play  func(context.Context) error
	}{
		{"Deploy v1. It becomes Current, and sleeps because it has no work.", s.deployFirst},
		{"Start a workflow. It wakes v1.", s.wake},
		{"v1 sleeps again, once Temporal's 30 s task rates are back at zero.", s.awaitSleep},
		{fmt.Sprintf("Deploy v2 while idle. It polls %q at once, but %q only after %v.", promptQueue, lateQueue, lateBy), s.deploySecond},
		{"v1 is drained and removed, and v2 sleeps.", s.retireFirst},
	}
	for i, chapter := range chapters {
		d.screen.heading(fmt.Sprintf("%d/%d  %s", i+1, len(chapters), chapter.title))
		if err := chapter.play(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *story) deployFirst(ctx context.Context) error {
	if err := s.createRollout(ctx, template("v1")); err != nil {
		return err
	}
	s.timeline.note(bold, "you", "Create WorkerRollout %q, for a worker that polls %q and %q", rolloutName, promptQueue, lateQueue)
	if err := s.awaitPromotion(ctx); err != nil {
		return err
	}
	s.v1 = s.timeline.current()
	return s.awaitSleep(ctx)
}

func (s *story) wake(ctx context.Context) error {
	start := time.Now()
	run, err := s.temporal.ExecuteWorkflow(ctx, temporalclient.StartWorkflowOptions{TaskQueue: promptQueue},
		worker.Job, worker.JobInput{Duration: 2 * time.Second})
	if err != nil {
		return fmt.Errorf("start workflow: %w", err)
	}
	s.timeline.note(bold, "you", "Start a workflow on %q, while no pod is running", promptQueue)
	if err := s.await(ctx, "the workflow to end", func(ctx context.Context) error { return s.hasEnded(ctx, run) }); err != nil {
		return err
	}
	var result worker.Result
	if err := run.Get(ctx, &result); err != nil {
		return fmt.Errorf("run workflow: %w", err)
	}
	s.timeline.note(green, "ok", "The workflow is done. Its activity began on %s after %.1f s", result.BuildID, result.Started.Sub(start).Seconds())
	return nil
}

func (s *story) deploySecond(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	allPolled := s.watchFirstPolls(ctx, s.v1)
	if err := s.changeTemplate(ctx, template("v2", fmt.Sprintf("--late=%s=%v", lateQueue, lateBy))); err != nil {
		return err
	}
	s.timeline.note(bold, "you", "Change the WorkerRollout's image to v2")
	if err := s.awaitLateQueue(ctx); err != nil {
		return err
	}
	if err := s.awaitPromotion(ctx); err != nil {
		return err
	}
	return s.reportPromotion(ctx, <-allPolled)
}

func (s *story) reportPromotion(ctx context.Context, last firstPoll) error {
	if last.err != nil {
		return last.err
	}
	promotedAt, err := s.promotedAt(ctx)
	if err != nil {
		return err
	}
	delay := promotedAt.Sub(last.at)
	if delay < -pollerReadInterval {
		return fmt.Errorf("%s was promoted %v before it polled %q", s.timeline.current(), -delay, last.queue)
	}
	s.timeline.note(green, "ok", "%s became Current only once it polled every queue", s.timeline.current())
	s.timeline.note(green, "measured", "From its first poll of %q to its promotion: %.1f s (the goal is about %.0f s). Both times are Temporal's own",
		last.queue, delay.Seconds(), promotionGoal.Seconds())
	return nil
}

func (s *story) retireFirst(ctx context.Context) error {
	if err := s.await(ctx, s.v1+" to go from Temporal", func(ctx context.Context) error { return s.isForgotten(ctx, s.v1) }); err != nil {
		return err
	}
	if err := s.await(ctx, s.v1+" to go from Kubernetes", func(ctx context.Context) error {
		count, err := s.objectsOf(ctx, s.v1)
		return errors.Join(await.GiveUp(err), await.That(count == 0, "%d objects are left", count))
	}); err != nil {
		return err
	}
	s.timeline.note(green, "ok", "Nothing is left of %s, in Kubernetes or in Temporal", s.v1)
	return s.awaitSleep(ctx)
}
