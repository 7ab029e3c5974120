package fair

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func takeAll(q *Quota, namespace string) (taken int) {
	for q.Take(namespace, 1) {
		taken++
	}
	return taken
}

func TestQuotaKeepsAFifthOfWhatIsLeftForOthers(t *testing.T) {
	q := NewQuota(1000)
	for _, c := range []struct {
		namespace string
		places    int
	}{{"a", 800}, {"b", 160}, {"c", 32}, {"d", 7}, {"e", 1}, {"f", 0}} {
		require.Equal(t, c.places, takeAll(q, c.namespace), c.namespace)
	}
	require.Equal(t, 1000, q.Used())

	q.Release("a", 800)
	require.Zero(t, q.Held("a"))
	require.Equal(t, 640, takeAll(q, "f"))
}

func TestQuotaGivesAllPlacesOrNone(t *testing.T) {
	q := NewQuota(1000)
	require.False(t, q.Take("a", 5000))
	require.False(t, q.Take("a", 801))
	require.Zero(t, q.Used())
	require.True(t, q.Take("a", 800))
}

func TestSmallQuotaCanBeFilled(t *testing.T) {
	for limit := range 5 {
		require.Equal(t, limit, takeAll(NewQuota(limit), "a"))
	}
}
