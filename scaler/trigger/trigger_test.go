package trigger

import (
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// with returns the least metadata that names a version, changed by pairs of key and value.
func with(pairs ...string) map[string]string {
	metadata := map[string]string{"endpoint": "temporal.example.com:7233", "workerDeploymentName": "shop/orders", "workerDeploymentBuildId": "v2"}
	for i := 0; i < len(pairs); i += 2 {
		metadata[pairs[i]] = pairs[i+1]
	}
	return metadata
}

func minimal() Trigger {
	t := Default()
	t.Endpoint, t.DeploymentName, t.BuildID = "temporal.example.com:7233", "shop/orders", "v2"
	return t
}

func TestDefaults(t *testing.T) {
	got, err := Parse(with())
	require.NoError(t, err)
	require.Equal(t, "default", got.Namespace)
	require.Equal(t, policy.Settings{
		TargetQueueSize: 5, TargetSlotUtilization: 80, TargetBacklogAge: 10 * time.Second, ScaleDownWindow: 2 * time.Minute,
		MinCount: 1, RolloutTarget: policy.TargetAuto, TargetTimeout: time.Hour,
	}, got.Settings)
	require.Equal(t, with("namespace", "default"), got.Metadata())
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct {
		key, value string
		want       func(*Trigger)
	}{
		{"MINCOUNT", " 3 ", func(t *Trigger) { t.MinCount = 3 }},
		{"minCount", "", func(*Trigger) {}},
		{"floor", "2.0", func(t *Trigger) { t.Floor = 2 }},
		{"targetQueueSize", "1e+06", func(t *Trigger) { t.TargetQueueSize = 1_000_000 }},
		{"targetSlotUtilization", "70 %", func(t *Trigger) { t.TargetSlotUtilization = 70 }},
		{"scaleDownWindow", "1M 30S", func(t *Trigger) { t.ScaleDownWindow = 90 * time.Second }},
		{"targetBacklogAge", "0", func(t *Trigger) { t.TargetBacklogAge = 0 }},
		{"allowPacking", "True", func(t *Trigger) { t.AllowPacking = true }},
		{"rolloutTarget", "Always", func(t *Trigger) { t.RolloutTarget = policy.TargetAlways }},
		{"rolloutTarget", "False", func(t *Trigger) { t.RolloutTarget = policy.TargetNever }},
		{"taskQueue", " Jobs , mail,,mail, ", func(t *Trigger) { t.TaskQueues = []string{"Jobs", "mail"} }},
		{"taskQueue", `a\,b,c`, func(t *Trigger) { t.TaskQueues = []string{"a,b", "c"} }},
		{"queueTypes", "Workflow, NEXUS", func(t *Trigger) { t.QueueTypes = []temporal.QueueType{temporal.Workflow, temporal.Nexus} }},
		{"endpoint", "[::1]:7233", func(t *Trigger) { t.Endpoint = "[::1]:7233" }},
		{"workerDeploymentBuildId", "V1.2:a/b", func(t *Trigger) { t.BuildID = "V1.2:a/b" }},
		{"workerDeploymentBuildID", "v2", func(*Trigger) {}},
		{"namespaceFromEnv", "prod", func(t *Trigger) { t.Namespace = "prod" }},
	} {
		t.Run(c.key+"="+c.value, func(t *testing.T) {
			want := minimal()
			c.want(&want)
			got, err := Parse(with(c.key, c.value))
			require.NoError(t, err)
			require.Equal(t, want, got)
		})
	}
}

func TestErrorsNameTheKeyAndTheFix(t *testing.T) {
	for _, c := range []struct{ key, value, hint string }{
		{"minCount", "0", "from 1"},
		{"minCount", "1.5", "whole number"},
		{"minCount", "NaN", "whole number"},
		{"floor", "-1", "from 0"},
		{"floor", "4294967297", "whole number"},
		{"targetQueueSize", "0", "from 1"},
		{"targetSlotUtilization", "0.8", "1 to 100"},
		{"scaleDownWindow", "30", "unit"},
		{"scaleDownWindow", "-1s", "duration"},
		{"allowPacking", "maybe", "true or false"},
		{"rolloutTarget", "sometimes", "auto, always or never"},
		{"queueTypes", "activities", "workflow, activity or nexus"},
		{"taskQueue", "jobs\nmail", "commas"},
		{"endpoint", "https://temporal.example.com:7233", "host:port"},
		{"endpoint", "temporal.example.com", "host:port"},
		{"endpoint", "", "missing"},
		{"connection", "other/temporal", "own namespace"},
		{"connection", "temporal", "exclude each other"},
		{"workerDeploymentName", "orders.v2", "without the build ID"},
		{"workerDeploymentName", " ", `fills in blanks only for "type: temporal"`},
		{"workerDeploymentBuildId", "__v2", "Temporal allows"},
		{"workerDeploymentBuildId", "", "workerDeploymentBuildIdFromEnv"},
		{"namespace", "", `fills in blanks only for "type: temporal"`},
		{"useTLS", "true", "WorkerConnection"},
		{"tls", "true", "WorkerConnection"},
		{"use_tls", "true", "WorkerConnection"},
		{"tlsServerName", "temporal.example.com", "WorkerConnection"},
		{"targetBacklogSize", "5", `"targetQueueSize"`},
		{"maxScaleUp", "0/1m", "such as 2/1m"},
		{"maxScaleUp", "2/0s", "such as 2/1m"},
		{"maxScaleUp", "2/minute", "such as 2/1m"},
		{"workerDeploymentBuildIdFromEnv", "v3", "keep one"},
		{"namespaceFromENV", "NAMESPACE", `exactly "FromEnv"`},
		{"connectionFromEnv", "temporal", `use "connection"`},
		{"min_count", "3", `"minCount"`},
		{"minCuont", "3", `"minCount"`},
		{"taskQueues", "jobs", `"taskQueue"`},
		{"minReplicas", "1", `"floor"`},
		{"deploymentName", "orders", `"workerDeploymentName"`},
		{"buildId", "v2", "workerDeploymentBuildId"},
		{"selectAllActive", "true", "names no version"},
	} {
		t.Run(c.key+"="+c.value, func(t *testing.T) {
			_, err := Parse(with(c.key, c.value))
			require.ErrorContains(t, err, strconv.Quote(c.key))
			require.ErrorContains(t, err, c.hint)
		})
	}
}

func TestEveryBadKeyIsReportedAtOnce(t *testing.T) {
	_, err := Parse(with("minCount", "x", "floor", "y"))
	require.ErrorContains(t, err, "minCount")
	require.ErrorContains(t, err, "floor")
}

func TestCredentialsAreRefusedWithoutBeingQuoted(t *testing.T) {
	for _, key := range []string{"apiKey", "key", "keyPassword"} {
		_, err := Parse(with(key, "hunter2"))
		require.ErrorContains(t, err, "WorkerConnection")
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestKEDAsOwnKeysPass(t *testing.T) {
	for _, key := range []string{
		"scalerAddress", "enableTLS", "unsafeSsl", "caCert", "tlsClientCert", "tlsClientKey", "someKeyOfALaterRelease",
	} {
		got, err := Parse(with(key, "true"))
		require.NoError(t, err, key)
		require.Equal(t, minimal(), got)
	}
}

func TestFillFromEnvTakesOnlyWhatKEDAFillsIn(t *testing.T) {
	written := map[string]string{"connection": "own", "namespaceFromEnv": "NS", "taskQueueFromEnv": "UNSET"}
	before := maps.Clone(written)
	filled := FillFromEnv(written, map[string]string{"connection": "other", "namespaceFromEnv": "prod", "floor": "9"})
	require.Equal(t, map[string]string{"connection": "own", "namespaceFromEnv": "prod"}, filled)
	require.Equal(t, before, written)
}
