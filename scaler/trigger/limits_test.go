package trigger

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func names(n int) string {
	var list strings.Builder
	for i := range n {
		fmt.Fprintf(&list, "%d,", i)
	}
	return list.String()
}

func TestListHasAtMostAHundredNames(t *testing.T) {
	for _, key := range []string{"taskQueue", "awaitTaskQueues"} {
		_, err := Parse(with(key, names(100)))
		require.NoError(t, err)
		_, err = Parse(with(key, names(101)))
		require.ErrorContains(t, err, fmt.Sprintf("%q: name at most 100", key))
	}
}

// Allocations stand in for time, which a test cannot rely on.
func TestHugeMetadataCostsLittleAndGivesAShortError(t *testing.T) {
	manyKeys, junk := with(), strings.Repeat("x", 250_000)
	for i := range 20_000 {
		manyKeys[fmt.Sprint("k", i)] = "v"
	}
	for name, metadata := range map[string]map[string]string{
		"42,000 queues":   with("taskQueue", names(42_000)),
		"20,000 keys":     manyKeys,
		"a long key":      with(junk+"FROMENV", "1"),
		"a long number":   with("floor", junk),
		"a long endpoint": with("endpoint", junk+":7233"),
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			require.Less(t, testing.AllocsPerRun(1, func() { _, err = Parse(metadata) }), 1000.0)
			require.Error(t, err)
			require.Less(t, len(err.Error()), 500)
		})
	}
}
