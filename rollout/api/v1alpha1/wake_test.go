package v1alpha1

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestParseWake(t *testing.T) {
	for text, want := range map[string]Wake{
		"v1 90s":          {"v1", 90 * time.Second},
		" v1   1h ":       {"v1", time.Hour},
		"v1":              {"v1", DefaultWake},
		"10m":             {"10m", DefaultWake},
		"release 2":       {"release 2", DefaultWake},
		"release 5m 0s":   {"release 5m", 0},
		"v1 ten minutes ": {"v1 ten minutes", DefaultWake},
	} {
		require.Equal(t, want, ParseWake(text), text)
		require.Equal(t, want, ParseWake(want.String()), text)
	}
}
