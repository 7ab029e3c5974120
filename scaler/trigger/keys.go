package trigger

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// fromEnv marks a key whose value KEDA has taken from the workload's environment.
const fromEnv = "FromEnv"

// maxPods is far above any real count, and keeps arithmetic from overflowing.
const maxPods = 1_000_000

type key struct {
	name string
	// identifies marks the keys that say which version and queues are meant. They are written even at their default.
	identifies bool
	field      func(*Trigger) field
}

var keys = []*key{
	{"endpoint", true, func(t *Trigger) field { return text(&t.Endpoint, checkEndpoint) }},
	{"connection", true, func(t *Trigger) field { return text(&t.Connection, checkConnection) }},
	{"apiKeyFromEnv", true, func(t *Trigger) field { return secret(&t.APIKey) }},
	{"tlsServerName", true, func(t *Trigger) field { return text(&t.ServerName, checkName) }},
	{"namespace", true, func(t *Trigger) field { return text(&t.Namespace, checkName) }},
	{"workerDeploymentName", true, func(t *Trigger) field { return text(&t.DeploymentName, checkDeploymentName) }},
	{"workerDeploymentBuildId", true, func(t *Trigger) field { return text(&t.BuildID, checkVersionPart) }},
	{"taskQueue", true, func(t *Trigger) field { return list(&t.TaskQueues) }},
	{"selectUnversioned", false, func(t *Trigger) field { return boolean(&t.SelectUnversioned) }},
	{"selectAllActive", false, func(t *Trigger) field { return boolean(&t.SelectAllActive) }},
	{"includeRunningWorkflowCount", false, func(t *Trigger) field { return boolean(&t.IncludeRunningWorkflowCount) }},
	{"workflowTaskQueueForCount", false, func(t *Trigger) field { return text(&t.WorkflowTaskQueueForCount, checkName) }},
	{"awaitTaskQueues", false, func(t *Trigger) field { return list(&t.AwaitTaskQueues) }},
	{"queueTypes", false, func(t *Trigger) field { return queueTypes(&t.QueueTypes) }},
	{"targetQueueSize", false, func(t *Trigger) field { return target(t, policy.QueueSize, number(&t.TargetQueueSize, 1, 1e9)) }},
	{"activationTargetQueueSize", false, func(t *Trigger) field { return number(&t.ActivationTargetQueueSize, 0, 1e9) }},
	{"targetSlotUtilization", false, func(t *Trigger) field { return target(t, policy.SlotUtilization, percent(&t.TargetSlotUtilization)) }},
	{"targetBacklogAge", false, func(t *Trigger) field { return duration(&t.TargetBacklogAge) }},
	{"scaleDownWindow", false, func(t *Trigger) field { return target(t, policy.Window, duration(&t.ScaleDownWindow)) }},
	{"allowPacking", false, func(t *Trigger) field { return boolean(&t.AllowPacking) }},
	{"maxScaleUp", false, func(t *Trigger) field { return step(&t.MaxScaleUp) }},
	{"minCount", false, func(t *Trigger) field { return number(&t.MinCount, 1, maxPods) }},
	{"floor", false, func(t *Trigger) field { return number(&t.Floor, 0, maxPods) }},
	{"rolloutTarget", false, func(t *Trigger) field { return targetMode(&t.RolloutTarget) }},
	{"targetTimeout", false, func(t *Trigger) field { return duration(&t.TargetTimeout) }},
}

// ignoredKeys are accepted and not read. All but the last set up KEDA's own link to the scaler.
var ignoredKeys = []string{
	"scalerAddress", "enableTLS", "unsafeSsl", "caCert", "tlsClientCert", "tlsClientKey", "tlsCertFile",
	"minConnectTimeout",
}

const (
	useConnection = `put it in a WorkerConnection, and name that with "connection" in place of "endpoint"`
	useVersion    = `Temporal is dropping that kind of versioning: remove the key, or name a version with "workerDeploymentName" and "workerDeploymentBuildId"`
	howToGetTLS   = `for TLS to Temporal, give a WorkerConnection a "tls" field, and name it with "connection" in place of "endpoint"`
)

// refusedKeys would mislead if they were ignored.
var refusedKeys = []struct{ name, fix string }{
	{"apiKey", useConnection}, {"cert", useConnection}, {"key", useConnection}, {"ca", useConnection},
	{"tls", howToGetTLS}, {"useTLS", howToGetTLS}, {"tlsEnabled", howToGetTLS}, {"ssl", howToGetTLS}, {"useSSL", howToGetTLS}, {"enableSSL", howToGetTLS},
	{"keyPassword", "decrypt the key, then " + useConnection},
	{"buildId", useVersion},
}

// lookUp finds a key in any letter case. It returns nil and no error for a key
// that is someone else's: later KEDA versions may add their own.
func lookUp(name string) (*key, error) {
	base, viaEnv := strings.CutSuffix(strings.ToLower(strings.TrimSpace(name)), strings.ToLower(fromEnv))
	if viaEnv && !strings.HasSuffix(name, fromEnv) {
		// The value would be the variable's name, and would pass for a build ID.
		return nil, fmt.Errorf("KEDA fills in a value only if the key ends in exactly %q", fromEnv)
	}
	if viaEnv && base == "connection" {
		return nil, errors.New(`a connection is honoured only where the ScaledObject itself names it: use "connection"`)
	}
	is := func(known string) bool { return strings.EqualFold(known, base) }
	if i := slices.IndexFunc(keys, func(k *key) bool { return is(k.name) || (viaEnv && strings.EqualFold(k.name, base+fromEnv)) }); i >= 0 {
		return keys[i], nil
	}
	if slices.ContainsFunc(ignoredKeys, is) {
		return nil, nil
	}
	for _, refused := range refusedKeys {
		if strings.EqualFold(refused.name, withoutSeparators.Replace(base)) {
			return nil, errors.New("not supported: " + refused.fix)
		}
	}
	if meant := nearest(base); meant != "" {
		return nil, fmt.Errorf("unknown; did you mean %q?", meant)
	}
	return nil, nil
}

// otherNames are what people call a key when they think of the resource's fields or of Temporal's words.
var otherNames = map[string]string{
	"deploymentname": "workerDeploymentName", "address": "endpoint", "hostport": "endpoint",
	"minreplicas": "floor", "minreplicacount": "floor", "temporalnamespace": "namespace",
	"targetbacklogsize": "targetQueueSize", "targetbacklog": "targetQueueSize", "targetbacklogcount": "targetQueueSize",
	"targetqueuelength": "targetQueueSize", "queuelength": "targetQueueSize", "targetvalue": "targetQueueSize", "threshold": "targetQueueSize",
	"activationtargetbacklogsize": "activationTargetQueueSize", "activationthreshold": "activationTargetQueueSize",
	"queue": "taskQueue", "queuename": "taskQueue", "taskqueuename": "taskQueue",
	"workerbuildid": "workerDeploymentBuildId", "deploymentbuildid": "workerDeploymentBuildId", "workerdeployment": "workerDeploymentName",
	"workerdeploymentversion": "workerDeploymentBuildId", "deployment": "workerDeploymentName", "version": "workerDeploymentBuildId",
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "", ".", "", " ", "")

// maxSlipBytes is over twice the length of any key. Comparing a longer name with each would be slow.
const maxSlipBytes = 64

// nearest returns the key that the lower-case name is a slip for, or "".
func nearest(name string) string {
	if len(name) > maxSlipBytes {
		return ""
	}
	name = withoutSeparators.Replace(name)
	if meant, ok := otherNames[name]; ok {
		return meant
	}
	meant, best := "", 3+len(name)/12
	for _, k := range keys {
		if d := levenshtein.ComputeDistance(name, strings.ToLower(k.name)); d < best {
			meant, best = k.name, d
		}
	}
	return meant
}
