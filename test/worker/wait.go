package worker

import (
	"fmt"

	"go.temporal.io/sdk/workflow"
)

// What a Wait workflow listens to.
const (
	// FinishSignal ends the workflow.
	FinishSignal = "finish"
	// PokeSignal gives it a workflow task, and is counted.
	PokeSignal = "poke"
	// BuildQuery returns the build ID of the worker that answers.
	BuildQuery = "build"
	// PokesQuery returns the count of PokeSignals so far.
	PokesQuery = "pokes"
)

func (b build) wait(ctx workflow.Context) (Result, error) {
	b.panicIfBroken()
	// Pokes wait in their channel until the end, so its length is their count.
	pokes := workflow.GetSignalChannel(ctx, PokeSignal)
	if err := workflow.SetQueryHandler(ctx, BuildQuery, func() (string, error) { return b.BuildID, nil }); err != nil {
		return Result{}, fmt.Errorf("handle query %q: %w", BuildQuery, err)
	}
	if err := workflow.SetQueryHandler(ctx, PokesQuery, func() (int, error) { return pokes.Len(), nil }); err != nil {
		return Result{}, fmt.Errorf("handle query %q: %w", PokesQuery, err)
	}

	finish := workflow.GetSignalChannel(ctx, FinishSignal)
	if err := workflow.Await(ctx, func() bool { return finish.Len() > 0 }); err != nil {
		return Result{}, err
	}
	finish.Receive(ctx, nil)
	result := b.result()
	for pokes.ReceiveAsync(nil) {
		result.Pokes++
	}
	return result, nil
}
