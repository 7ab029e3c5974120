package worker

import (
	"context"
	"errors"
	"hash/crc32"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

const sleepActivity = "Sleep"

// lossTimeout is how long after its due end an activity counts as lost. It
// allows for a restart of the server.
const lossTimeout = 30 * time.Second

// JobInput describes a Job. The zero value ends at once.
type JobInput struct {
	// Duration is how long the activity holds its slot.
	Duration time.Duration
	// ActivityQueue is the activity's task queue. Empty means the workflow's.
	ActivityQueue string
	// Local makes it a local activity, which runs within the workflow's task.
	Local bool
	// Fail makes the workflow fail after its activity, on any build.
	Fail bool
	// FailActivity makes every attempt of the activity fail, on any build.
	FailActivity bool
	// Eager asks for the activity to skip the queue, if the server allows that.
	Eager bool
	// HeartbeatTimeout, such as 10 s, makes the activity send heartbeats, so that
	// it is retried that soon after its worker is killed. Zero means 30 s after
	// its due end.
	HeartbeatTimeout time.Duration
	// Attempts is the most that the activity gets. Zero means no limit.
	Attempts int32
}

func (b build) job(ctx workflow.Context, input JobInput) (Result, error) {
	b.panicIfBroken()
	if err := workflow.Await(ctx, func() bool { return !b.Hang }); err != nil {
		return Result{}, err
	}
	var result Result
	if err := startSleep(ctx, input).Get(ctx, &result); err != nil {
		return Result{}, err
	}
	if input.Fail || inShare(workflow.GetInfo(ctx).WorkflowExecution.ID, b.FailPercent) {
		return Result{}, errors.New("job failed on purpose")
	}
	return result, nil
}

func startSleep(ctx workflow.Context, input JobInput) workflow.Future {
	retry := &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 1, MaximumAttempts: input.Attempts}
	if input.Local {
		ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: input.Duration + lossTimeout, RetryPolicy: retry})
		return workflow.ExecuteLocalActivity(ctx, sleepActivity, input.Duration, input.FailActivity)
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:             input.ActivityQueue,
		StartToCloseTimeout:   input.Duration + lossTimeout,
		HeartbeatTimeout:      input.HeartbeatTimeout,
		DisableEagerExecution: !input.Eager,
		RetryPolicy:           retry,
	})
	return workflow.ExecuteActivity(ctx, sleepActivity, input.Duration, input.FailActivity)
}

// inShare picks by hash, because a workflow must decide the same way on replay.
func inShare(workflowID string, percent int) bool {
	return int(crc32.ChecksumIEEE([]byte(workflowID))%100) < percent
}

func (b build) sleep(ctx context.Context, duration time.Duration, fail bool) (Result, error) {
	if fail || b.FailActivities {
		return Result{}, errors.New("the activity failed on purpose")
	}
	info := activity.GetInfo(ctx)
	result := b.result()
	result.Attempt, result.Scheduled, result.Started = int(info.Attempt), info.ScheduledTime, info.StartedTime

	// The SDK cancels an activity whose heartbeat fails. So one that needs none
	// sends none, and outlasts a restart of the server.
	var heartbeat, giveUp <-chan time.Time
	if info.HeartbeatTimeout > 0 {
		heartbeat = time.Tick(time.Second)
	}
	done, stopping := time.After(duration), activity.GetWorkerStopChannel(ctx)
	for {
		select {
		case <-done:
			return result, nil
		case <-heartbeat:
			activity.RecordHeartbeat(ctx)
		case <-stopping:
			stopping, giveUp = nil, time.After(b.StopTimeout)
		case <-giveUp:
			return Result{}, errors.New("the worker is stopping")
		case <-ctx.Done():
			return Result{}, ctx.Err()
		}
	}
}
