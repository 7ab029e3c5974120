package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	refreshInterval = 200 * time.Millisecond
	// stepTimeout is over twice the slowest step, which waits out Temporal's 30 s rates.
	stepTimeout = 2 * time.Minute
)

// await keeps the timeline going until something has happened.
func (d *demo) await(ctx context.Context, what string, happened func(context.Context) (bool, error)) error {
	err := wait.PollUntilContextTimeout(ctx, refreshInterval, stepTimeout, true, func(ctx context.Context) (bool, error) {
		if err := d.timeline.refresh(ctx); err != nil {
			return false, err
		}
		return happened(ctx)
	})
	if err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}

// awaitStatus is await for what the WorkerRollout's status alone can show.
func (d *demo) awaitStatus(ctx context.Context, what string, happened func() bool) error {
	return d.await(ctx, what, func(context.Context) (bool, error) { return happened(), nil })
}

func (d *demo) awaitPromotion(ctx context.Context) error {
	return d.awaitStatus(ctx, "the promotion", func() bool { return d.timeline.ready().Status == metav1.ConditionTrue })
}

func (d *demo) awaitLateQueue(ctx context.Context) error {
	return d.awaitStatus(ctx, "the status to name the late queue", func() bool {
		message := d.timeline.ready().Message
		return strings.Contains(message, `"`+lateQueue+`"`) && !strings.Contains(message, `"`+promptQueue+`"`)
	})
}

func (d *demo) awaitSleep(ctx context.Context) error {
	buildID := d.timeline.current()
	if err := d.awaitStatus(ctx, buildID+" to sleep", func() bool { return d.timeline.pool(buildID).Reason == "Asleep" }); err != nil {
		return err
	}
	d.timeline.note(green, "ok", "%s is Current and asleep", buildID)
	return nil
}

// follow keeps the timeline going until the context ends, whatever the user does to the cluster.
func (d *demo) follow(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := d.timeline.refresh(ctx); err != nil && ctx.Err() == nil {
			d.timeline.noteChange("error", yellow, "error", err.Error())
		}
	}, time.Second)
}
