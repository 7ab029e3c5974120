package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// longGap is the longest pause between two reads in which no task can come and go unseen by Temporal's 30 s rates.
const longGap = 25 * time.Second

// ErrPending means that a read which the answer depends on has not finished yet.
var ErrPending = errors.New("not read yet")

// Coverage says for which times one kind of read could see Temporal. The zero value has seen nothing.
//
// Every allowance for what was not seen starts from a Gap of a Coverage.
type Coverage struct {
	// From is the first read that succeeded, and Until the latest.
	From, Until time.Time
	// Expires is when the latest becomes too old to act on.
	Expires time.Time
	// Err is set while the latest attempt is a failure.
	Err error
	// Unsupported means that the server answered, but cannot tell. An empty result then proves nothing.
	Unsupported bool
	// unreachable means that some attempt since Until got no answer.
	unreachable bool
}

// Gap is the time between two reads that succeeded. The zero value is no gap.
type Gap struct {
	From, To time.Time
	// Failed means that the last attempt in it failed.
	Failed bool
	// Unreachable means that some attempt in it got no answer, so Temporal may have restarted.
	Unreachable bool
}

// Began reports whether any read has succeeded.
func (c Coverage) Began() bool { return !c.Until.IsZero() }

// Tried reports whether any read has ended, well or badly.
func (c Coverage) Tried() bool { return c.Began() || c.Err != nil }

// Check returns nil if the latest read can be acted on. what names the read in the error.
func (c Coverage) Check(now time.Time, what string) error {
	switch {
	case c.Err != nil:
		return c.Err
	case !c.Began():
		return fmt.Errorf("%s: %w", what, ErrPending)
	case now.After(c.Expires):
		return fmt.Errorf("%s: %w since %s ago", what, ErrPending, now.Sub(c.Until).Round(time.Second))
	}
	return nil
}

// extended takes in a read that succeeded.
func (c Coverage) extended(until, expires time.Time) Coverage {
	return Coverage{From: cmp.Or(c.From, until), Until: until, Expires: expires}
}

// failed takes in a read that failed.
func (c Coverage) failed(err error) Coverage {
	c.Err, c.unreachable = err, c.unreachable || temporal.KindOf(err) == temporal.Unreachable
	return c
}

// gapUntil returns the gap that a read which succeeds now closes.
func (c Coverage) gapUntil(now time.Time) Gap {
	return Gap{From: c.Until, To: now, Failed: c.Err != nil, Unreachable: c.unreachable}
}

func (g Gap) exists() bool { return !g.To.IsZero() }

func (g Gap) length() time.Duration { return g.To.Sub(g.From) }

func (g Gap) long() bool { return g.length() > longGap }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
