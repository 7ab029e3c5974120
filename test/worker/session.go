package worker

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"
)

// session fails if its worker goes while the session is open.
func (b build) session(ctx workflow.Context, duration time.Duration) (Result, error) {
	b.panicIfBroken()
	session, err := workflow.CreateSession(ctx, &workflow.SessionOptions{CreationTimeout: time.Hour, ExecutionTimeout: time.Hour})
	if err != nil {
		return Result{}, fmt.Errorf("create session: %w", err)
	}
	defer workflow.CompleteSession(session)

	var result Result
	if err := startSleep(session, JobInput{Duration: duration}).Get(session, &result); err != nil {
		return Result{}, err
	}
	workflow.GetSignalChannel(ctx, FinishSignal).Receive(ctx, nil)
	// Only the session's own worker can run this.
	return result, startSleep(session, JobInput{}).Get(session, nil)
}
