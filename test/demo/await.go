package main

import (
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/neaptide-dev/neaptide/test/await"
)

const refresh = await.Every(200 * time.Millisecond)

// await keeps the timeline going until something has happened.
func (d *demo) await(ctx context.Context, what string, happened await.Check) error {
	return refresh.Until(ctx, what, func(ctx context.Context) error {
		if err := d.timeline.refresh(ctx); err != nil {
			return await.GiveUp(err)
		}
		return happened(ctx)
	})
}

// awaitStatus is await for what the WorkerRollout's status alone can show.
func (d *demo) awaitStatus(ctx context.Context, what string, happened func() bool) error {
	return d.await(ctx, what, func(context.Context) error {
		return await.That(happened(), "the status says: %s", d.timeline.ready().Message)
	})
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
