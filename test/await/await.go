// Package await waits for conditions, for the tests, the benchmarks and the demo.
package await

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Patience bounds a wait for something that should happen. It is no measure of
// speed: it allows for two worker heartbeats and a cooldown on a busy machine.
const Patience = 4 * time.Minute

// Check returns nil when its condition holds, and otherwise says why it does not.
type Check func(ctx context.Context) error

// Every is the pause between two checks.
type Every time.Duration

// Until waits for check to pass. Its error gives the reason of the last check.
func (pause Every) Until(ctx context.Context, what string, check Check) error {
	ctx, cancel := context.WithTimeoutCause(ctx, Patience, fmt.Errorf("gave up after %v", Patience))
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if _, stop := errors.AsType[hopeless](err); stop {
			return fmt.Errorf("wait for %s: %w", what, err)
		}
		if ended := Sleep(ctx, time.Duration(pause)); ended != nil {
			return fmt.Errorf("wait for %s: %w: %w", what, ended, err)
		}
	}
}

// Throughout requires that check keeps passing for a period, which should be long
// enough that a fault would have shown.
func (pause Every) Throughout(ctx context.Context, period time.Duration, what string, check Check) error {
	for end := time.Now().Add(period); time.Now().Before(end); {
		if err := check(ctx); err != nil {
			return fmt.Errorf("expected that %s: %w", what, err)
		}
		if err := Sleep(ctx, time.Duration(pause)); err != nil {
			return err
		}
	}
	return nil
}

type hopeless struct{ error }

func (h hopeless) Unwrap() error { return h.error }

// GiveUp marks an error that waiting will not mend, so that Until returns it at once. Nil stays nil.
func GiveUp(err error) error {
	if err == nil {
		return nil
	}
	return hopeless{err}
}

// Sleep returns early, with the cause, if the context ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// That returns nil if ok is true, and otherwise an error with the message.
func That(ok bool, format string, args ...any) error {
	if !ok {
		return fmt.Errorf(format, args...)
	}
	return nil
}

// Equal returns nil if the two are equal, and otherwise an error that names both.
func Equal[T comparable](got, want T) error {
	return That(got == want, "got %v, want %v", got, want)
}
