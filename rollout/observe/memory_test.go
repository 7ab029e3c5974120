package observe

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

func TestObservationStartsAfreshAfterAGap(t *testing.T) {
	start, m := time.Unix(1000, 0), NewMemory()
	m.noteLook(start, temporal.Deployment{})
	m.noteLook(start.Add(time.Minute), temporal.Deployment{})
	require.Equal(t, start, m.observingSince)
	require.Equal(t, start, m.absentSince)

	later := start.Add(time.Hour)
	m.noteLook(later, temporal.Deployment{Exists: true})
	require.Equal(t, later, m.observingSince)
	require.Zero(t, m.absentSince)
}
