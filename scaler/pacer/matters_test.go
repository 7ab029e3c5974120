package pacer

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

func TestMattersLeavesTheCachesObjectsAlone(t *testing.T) {
	before, after := &stored.ScaledObject{}, &stored.ScaledObject{}
	require.False(t, Matters(before, after))
	require.Equal(t, &stored.ScaledObject{}, after)
}
