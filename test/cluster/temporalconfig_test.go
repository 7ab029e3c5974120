package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSettingsOverrideFastOnes(t *testing.T) {
	options := TemporalOptions{Fast: true, MaxVersions: 5, Settings: DynamicConfig{"matching.PollerHistoryTTL": 5 * time.Minute}}
	flags, err := options.dynamicConfig(address(firstPort)).flags()
	require.NoError(t, err)
	require.Subset(t, flags, []string{
		`--dynamic-config-value=matching.PollerHistoryTTL="5m0s"`,
		`--dynamic-config-value=matching.TaskQueueInfoByBuildIdTTL="200ms"`,
		`--dynamic-config-value=matching.maxVersionsInDeployment=5`,
	})
}
