package worker

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFailingShareHoldsForNumberedIDs(t *testing.T) {
	failures := func(percent int) (count int) {
		for i := range 1000 {
			if inShare(fmt.Sprint("job-", i), percent) {
				count++
			}
		}
		return count
	}
	require.Zero(t, failures(0))
	require.InDelta(t, 300, failures(30), 50)
	require.Equal(t, 1000, failures(100))
}
