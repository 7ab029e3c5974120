package cluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// DynamicConfig maps keys of Temporal's dynamic config to values: a bool, a
// number, a string, a time.Duration, or anything else that encodes as JSON.
type DynamicConfig map[string]any

// baseConfig makes servers from every source behave alike, and keeps them quiet.
func baseConfig(httpAddress string) DynamicConfig {
	return DynamicConfig{
		// The CLI's dev server turns this on, which doubles the reads of its database.
		"system.forceSearchAttributesCacheRefreshOnRead": false,
		// It sets these by itself.
		"frontend.namespaceRPS.visibility": 100,
		"component.nexusoperations.callback.endpoint.template": "http://" + httpAddress +
			"/namespaces/{{.NamespaceName}}/nexus/callback",
		"component.callbacks.allowedAddresses": []DynamicConfig{{"Pattern": httpAddress, "AllowInsecure": true}},

		// These are on by default from 1.30.
		"frontend.WorkerHeartbeatsEnabled": true,
		"frontend.ListWorkersEnabled":      true,

		// Housekeeping that no test lives long enough to need.
		"worker.taskQueueScannerEnabled":       false,
		"worker.historyScannerEnabled":         false,
		"system.enableParentClosePolicyWorker": false,
	}
}

var fastConfig = DynamicConfig{
	// With so short a cache, every read of stats would ask four partitions.
	"matching.numTaskqueueReadPartitions":  1,
	"matching.numTaskqueueWritePartitions": 1,
	// A new task shows in a version's stats within half a second.
	"matching.TaskQueueInfoByBuildIdTTL": 200 * time.Millisecond,
	// A version is drained within 2 s.
	"matching.wv.VersionDrainageStatusVisibilityGracePeriod": time.Second,
	"matching.wv.VersionDrainageStatusRefreshInterval":       time.Second,
	// Dead pollers go within 8 s. A poll must be shorter, or live ones would go too.
	"matching.PollerHistoryTTL":                  8 * time.Second,
	"matching.longPollExpirationInterval":        5 * time.Second,
	"frontend.enableCancelWorkerPollsOnShutdown": true,
	// Dead workers go within 5 s.
	"matching.workerRegistryEntryTTL":         5 * time.Second,
	"matching.workerRegistryEvictionInterval": time.Second,
	// A failing workflow task shows at its first failure.
	"system.numConsecutiveWorkflowTaskProblemsToTriggerSearchAttribute": 1,
}

func (o TemporalOptions) dynamicConfig(httpAddress string) DynamicConfig {
	config := baseConfig(httpAddress)
	if o.Fast {
		maps.Copy(config, fastConfig)
	}
	if o.EagerAndReactivation {
		config["system.enableActivityEagerExecution"] = true
		config["history.enableVersionReactivationSignals"] = true
	}
	if o.MaxVersions > 0 {
		config["matching.maxVersionsInDeployment"] = o.MaxVersions
	}
	maps.Copy(config, o.Settings)
	return config
}

func (d DynamicConfig) flags() ([]string, error) {
	var flags []string
	for _, key := range slices.Sorted(maps.Keys(d)) {
		value := d[key]
		if duration, ok := value.(time.Duration); ok {
			value = duration.String() // The server would read a number as seconds.
		}
		encoded, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("encode dynamic config %q: %w", key, err)
		}
		flags = append(flags, fmt.Sprintf("--dynamic-config-value=%s=%s", key, encoded))
	}
	return flags, nil
}
