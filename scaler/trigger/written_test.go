package trigger

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWrittenTriggersAreKnownAndChecked(t *testing.T) {
	written := map[string]string{
		"endpointFromEnv": "TEMPORAL_ADDRESS", "workerDeploymentNameFromEnv": "A.B", "workerDeploymentBuildIdFromEnv": "BUILD",
		"floorFromEnv": "FLOOR", "minCount": "3",
	}
	require.True(t, IsOurs("external-push", written))
	require.False(t, IsOurs("temporal", written))
	require.False(t, IsOurs("external", map[string]string{"scalerAddress": "other:9090"}))
	parsed, err := ParseWritten(written)
	require.NoError(t, err)
	require.EqualValues(t, 3, parsed.MinCount)

	written["minCont"] = "3"
	_, err = ParseWritten(written)
	require.ErrorContains(t, err, `did you mean "minCount"`)
}

// These are all the keys of the temporal scaler in KEDA 2.21. docs/migration.md has the same table.
func TestEveryKeyOfKEDAsScalerWorksOrSaysWhatToDo(t *testing.T) {
	for key, advice := range map[string]string{
		"endpoint=temporal:7233": "", "namespace=prod": "", "workerDeploymentName=orders": "workerDeploymentBuildId", "workerDeploymentBuildId=v1": "workerDeploymentName",
		"taskQueue=jobs": "", "queueTypes=workflow,activity": "", "targetQueueSize=2": "", "activationTargetQueueSize=1": "",
		"includeRunningWorkflowCount=true": "", "workflowTaskQueueForCount=jobs": "", "minConnectTimeout=5": "", "enableTLS=false": "", "unsafeSsl=true": "",
		"buildId=v1": "workerDeploymentBuildId", "selectAllActive=true": "", "selectUnversioned=true": "",
		"apiKey=k": "WorkerConnection", "apiKeyFromEnv=k": "", "cert=c": "WorkerConnection", "key=k": "WorkerConnection",
		"keyPassword=p": "WorkerConnection", "ca=c": "WorkerConnection", "tlsServerName=n": "WorkerConnection",
	} {
		name, value, _ := strings.Cut(key, "=")
		metadata := map[string]string{"endpoint": "temporal:7233", "taskQueue": "jobs"}
		metadata[name] = value
		if _, err := Parse(metadata); advice == "" {
			require.NoError(t, err, name)
		} else {
			require.ErrorContains(t, err, advice, name)
		}
	}
}
