package await

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const eachSecond = Every(time.Second)

// counting returns a check that is given the number of its call, from 1.
func counting(check func(call int) error) Check {
	calls := 0
	return func(context.Context) error { calls++; return check(calls) }
}

func TestUntil(t *testing.T) {
	broken := errors.New("broken")
	for name, test := range map[string]struct {
		check func(call int) error
		took  time.Duration
		err   string
	}{
		"passes":    {func(call int) error { return Equal(call, 3) }, 2 * time.Second, ""},
		"times out": {func(int) error { return broken }, Patience, "wait for it: gave up after 4m0s: broken"},
		"gives up":  {func(int) error { return errors.Join(broken, GiveUp(broken)) }, 0, "wait for it: broken\nbroken"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				err := eachSecond.Until(t.Context(), "it", counting(test.check))
				require.Equal(t, test.took, time.Since(began))
				if test.err == "" {
					require.NoError(t, err)
				} else {
					require.EqualError(t, err, test.err)
				}
			})
		})
	}
}

func TestThroughoutSeesAPassingFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		notTheFifth := func(call int) error { return That(call != 5, "call %d", call) }
		require.NoError(t, eachSecond.Throughout(t.Context(), 4*time.Second, "all is well", counting(notTheFifth)))
		require.EqualError(t, eachSecond.Throughout(t.Context(), 9*time.Second, "all is well", counting(notTheFifth)), "expected that all is well: call 5")
	})
}
