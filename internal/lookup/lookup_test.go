package lookup

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var errDown = errors.New("the API server is down")

func get(t *testing.T, c *Cache[string, int], value int, err error) (int, error) {
	return c.Get(t.Context(), "key", func(context.Context) (int, error) { return value, err })
}

func TestValueLastsForItsTTLAndThroughAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Cache[string, int]{TTL: time.Minute}
		_, err := get(t, c, 0, errDown)
		require.ErrorIs(t, err, errDown)
		for i, step := range []struct {
			after time.Duration
			read  int
			err   error
			want  int
		}{{0, 1, nil, 1}, {47 * time.Second, 2, nil, 1}, {13 * time.Second, 3, nil, 3}, {time.Hour, 0, errDown, 3}, {time.Minute, 4, nil, 4}} {
			time.Sleep(step.after)
			got, err := get(t, c, step.read, step.err)
			require.NoError(t, err)
			require.Equal(t, step.want, got, "step %d", i)
		}
	})
}

func TestRefusalRevokesTheValue(t *testing.T) {
	resource := schema.GroupResource{Resource: "secrets"}
	for _, refusal := range []error{ErrRefused, apierrors.NewNotFound(resource, "key"), apierrors.NewForbidden(resource, "key", errDown)} {
		c := &Cache[string, int]{}
		for _, want := range []error{nil, refusal, errDown} {
			_, err := get(t, c, 1, want)
			require.ErrorIs(t, err, want)
		}
	}
}

func TestHangingReadIsCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Cache[string, int]
		_, err := c.Get(t.Context(), "key", func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, ctx.Err() })
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestSteadyCallersNeverWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Cache[string, time.Time]{TTL: time.Minute}
		read := func(context.Context) (time.Time, error) { time.Sleep(time.Second); return time.Now(), nil }
		for i := range 100 {
			asked := time.Now()
			readAt, err := c.Get(t.Context(), "key", read)
			require.NoError(t, err)
			require.Equal(t, i == 0, time.Since(asked) > 0)
			require.Less(t, time.Since(readAt), c.TTL)
			time.Sleep(5 * time.Second)
		}
	})
}
