package trigger

import (
	"fmt"
	"maps"
	"slices"

	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// variables are the keys that must not be blank, with the variable that a worker usually has for each.
// Taking a blank for no version would make the trigger count the whole queue.
var variables = map[string]string{
	"namespace": "TEMPORAL_NAMESPACE", "workerDeploymentName": "TEMPORAL_DEPLOYMENT_NAME", "workerDeploymentBuildId": "TEMPORAL_WORKER_BUILD_ID",
}

// blank names the keys of variables that are there, but were given no value in any form.
func blank(metadata map[string]string, given map[*key]entry) (problems []string) {
	for _, name := range slices.Sorted(maps.Keys(metadata)) {
		k, _ := lookUp(name)
		if _, hasValue := given[k]; k == nil || hasValue || variables[k.name] == "" {
			continue
		}
		problems = append(problems, fmt.Sprintf(
			`trigger key %.100q is blank, and temporal-worker-controller fills in blanks only for "type: temporal": give it a value, or replace it with "%s%s: %s"`,
			name, k.name, fromEnv, variables[k.name]))
	}
	return problems
}

func (t *Trigger) missing() (problems []string) {
	require := func(name string, given bool, hint string) {
		if !given {
			problems = append(problems, fmt.Sprintf(
				"trigger key %q is missing: set it to %s (KEDA drops %s%s if its variable is empty)", name, hint, name, fromEnv))
		}
	}
	require("endpoint", t.Endpoint+t.Connection != "", `Temporal's host:port, or set "connection"`)
	if t.DeploymentName+t.BuildID == "" {
		require("taskQueue", len(t.TaskQueues) > 0, `the queue that these pods poll, or name a version with "workerDeploymentName" and "workerDeploymentBuildId"`)
		return problems
	}
	require("workerDeploymentName", t.DeploymentName != "", "the name of the Temporal worker deployment")
	require("workerDeploymentBuildId", t.BuildID != "", "the build ID that these pods run")
	return problems
}

func (t *Trigger) conflicts() (problems []string) {
	refuse := func(when bool, problem string) {
		if when {
			problems = append(problems, problem)
		}
	}
	versioned := t.DeploymentName+t.BuildID != ""
	refuse(t.Endpoint != "" && t.Connection != "", `trigger keys "endpoint" and "connection" exclude each other: a connection has its own address`)
	refuse(t.APIKey != "" && t.Connection != "", `trigger keys "apiKeyFromEnv" and "connection" exclude each other: a connection has its own credentials`)
	refuse(t.ServerName != "" && t.APIKey == "",
		`trigger key "tlsServerName" needs "apiKeyFromEnv", as KEDA passes on nothing from a TriggerAuthentication: otherwise `+useConnection)
	refuse(versioned && (t.SelectUnversioned || t.SelectAllActive),
		`trigger keys "selectUnversioned" and "selectAllActive" are for a trigger that names no version: remove them`)
	const needsVersion = ` needs a version: set "workerDeploymentName" and "workerDeploymentBuildId" (KEDA drops their FromEnv forms if a variable is empty), or remove it`
	refuse(!versioned && len(t.AwaitTaskQueues) > 0, `trigger key "awaitTaskQueues"`+needsVersion)
	refuse(!versioned && t.RolloutTarget == policy.TargetAlways, `trigger key "rolloutTarget"`+needsVersion)
	return problems
}
