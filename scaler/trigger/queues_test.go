package trigger

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// queue returns the least metadata that names a queue, changed by pairs of key and value.
func queue(pairs ...string) map[string]string {
	metadata := map[string]string{"endpoint": "temporal.example.com:7233", "taskQueue": "jobs"}
	for i := 0; i < len(pairs); i += 2 {
		metadata[pairs[i]] = pairs[i+1]
	}
	return metadata
}

func mustParse(t *testing.T, metadata map[string]string) Trigger {
	t.Helper()
	parsed, err := Parse(metadata)
	require.NoError(t, err)
	return parsed
}

func TestTriggerWithNoVersionMeansWhatItDoesToKEDA(t *testing.T) {
	whole, unversioned := temporal.Subject{TaskQueues: []string{"jobs"}}, temporal.Subject{TaskQueues: []string{"jobs"}, UnversionedOnly: true}
	require.Equal(t, whole, mustParse(t, queue()).Subject())
	require.Equal(t, whole, mustParse(t, queue("selectUnversioned", "false", "selectAllActive", "false")).Subject())
	require.Equal(t, whole, mustParse(t, queue("selectUnversioned", "true", "selectAllActive", "true")).Subject())
	require.Equal(t, unversioned, mustParse(t, queue("selectUnversioned", "true")).Subject())
	require.Equal(t, unversioned, mustParse(t, queue()).Counted())
	require.Equal(t, []string{"flows"}, mustParse(t, queue("workflowTaskQueueForCount", "flows")).Counted().TaskQueues)
	require.True(t, IsOurs("external", queue()))
}

func TestMissingVersionNeverWidensATrigger(t *testing.T) {
	for _, metadata := range []map[string]string{
		queue("workerDeploymentName", "", "workerDeploymentBuildId", ""),
		queue("workerDeploymentNameFromEnv", "", "workerDeploymentBuildIdFromEnv", " "),
		queue("workerDeploymentName", "orders"),
		queue("workerDeploymentBuildIdFromEnv", "v1"),
		queue("buildId", ""),
		queue("rolloutTarget", "always"),
		queue("awaitTaskQueues", "mail"),
	} {
		_, err := Parse(metadata)
		require.ErrorContains(t, err, "workerDeployment", metadata)
	}
	filled := queue("workerDeploymentName", "", "workerDeploymentNameFromEnv", "orders", "workerDeploymentBuildId", "v1")
	require.Equal(t, "orders", mustParse(t, filled).DeploymentName)

	written := queue("workerDeploymentNameFromEnv", "NAME", "workerDeploymentBuildIdFromEnv", "BUILD")
	require.ErrorContains(t, DroppedVersionKey(written, mustParse(t, queue())), `"workerDeploymentBuildIdFromEnv" names the variable "BUILD"`)
	require.NoError(t, DroppedVersionKey(written, mustParse(t, filled)))
	require.NoError(t, DroppedVersionKey(written, mustParse(t, queue("taskQueue", "mail"))), "that is another trigger")
	require.NoError(t, DroppedVersionKey(queue(), mustParse(t, queue())))
}

func TestAskedTriggerIsMatchedToTheWrittenOne(t *testing.T) {
	written := map[string]string{"endpointFromEnv": "ADDRESS", "apiKeyFromEnv": "KEY", "taskQueue": "jobs", "floor": "2"}
	asked := queue("apiKeyFromEnv", "hunter2")
	require.True(t, Matches(written, mustParse(t, asked)))
	for key, value := range map[string]string{"taskQueue": "mail", "namespace": "prod", "queueTypes": "nexus", "selectUnversioned": "true"} {
		other := maps.Clone(asked)
		other[key] = value
		require.False(t, Matches(written, mustParse(t, other)), key)
	}
	require.False(t, Matches(queue(), mustParse(t, asked)), "the written one has no key")
}

func TestAPIKeyIsNeverShown(t *testing.T) {
	parsed := mustParse(t, queue("apiKeyFromEnv", "hunter2\n", "tlsServerName", "temporal.example.com"))
	require.Equal(t, "hunter2", string(parsed.APIKey))
	logged, err := json.Marshal(parsed)
	require.NoError(t, err)
	_, malformed := Parse(queue("apiKeyFromEnv", "hunter2\nhunter2"))
	require.Error(t, malformed)
	require.NotContains(t, fmt.Sprintf("%v %+v %s %v", parsed.Metadata(), parsed, logged, malformed), "hunter2")
}

func TestTargetThatIsWrittenOutIsSetEvenAtItsDefault(t *testing.T) {
	for key, c := range map[string]struct {
		value  string
		target policy.Target
	}{"targetQueueSize": {"5", policy.QueueSize}, "targetSlotUtilization": {"80", policy.SlotUtilization}, "scaleDownWindow": {"2m", policy.Window}} {
		require.False(t, mustParse(t, mustParse(t, queue()).Metadata()).IsSet(c.target), key)
		require.True(t, mustParse(t, mustParse(t, queue(key, c.value)).Metadata()).IsSet(c.target), key)
	}
}
