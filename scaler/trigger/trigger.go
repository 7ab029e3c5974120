// Package trigger converts between a KEDA trigger's metadata and typed settings.
package trigger

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// maxKeys is several times the number of keys that we and KEDA know. It keeps Parse quick.
const maxKeys = 100

// Trigger is one trigger of a ScaledObject.
type Trigger struct {
	temporal.Source
	DeploymentName string
	BuildID        string
	policy.Settings
}

// Default returns a trigger that has every default, and names no version yet.
func Default() Trigger {
	return Trigger{Source: temporal.Source{Namespace: "default"}, Settings: policy.Defaults()}
}

// Parse reads a trigger's metadata. Its error names each bad key, and the fix.
func Parse(metadata map[string]string) (Trigger, error) {
	if len(metadata) > maxKeys {
		return Trigger{}, fmt.Errorf("the trigger has %d keys, and the limit is %d: remove those that Neaptide and KEDA do not read", len(metadata), maxKeys)
	}
	t := Default()
	var problems []string
	given := map[*key]entry{}
	for _, name := range slices.Sorted(maps.Keys(metadata)) {
		if err := t.set(entry{name, strings.TrimSpace(metadata[name])}, given); err != nil {
			problems = append(problems, fmt.Sprintf("trigger key %.100q: %v", name, err))
		}
	}
	if len(problems) == 0 {
		problems = t.missing()
	}
	if len(problems) > 0 {
		return Trigger{}, errors.New(strings.Join(problems, "; "))
	}
	return t, nil
}

type entry struct{ name, value string }

func (t *Trigger) set(e entry, given map[*key]entry) error {
	k, err := lookUp(e.name)
	if k == nil || e.value == "" {
		return err
	}
	if other, ok := given[k]; ok && other.value != e.value {
		return fmt.Errorf("it differs from %.100q; keep one of the two", other.name)
	}
	given[k] = e
	return k.field(t).parse(e.value)
}

func (t *Trigger) missing() []string {
	var problems []string
	require := func(name, value, hint string) {
		if value == "" {
			problems = append(problems, fmt.Sprintf(
				"trigger key %q is missing: set it to %s (KEDA drops %s%s if its variable is empty)", name, hint, name, fromEnv))
		}
	}
	require("endpoint", t.Endpoint+t.Connection, `Temporal's host:port, or set "connection"`)
	require("workerDeploymentName", t.DeploymentName, "the name of the Temporal worker deployment")
	require("workerDeploymentBuildId", t.BuildID, "the build ID that these pods run")
	if t.Endpoint != "" && t.Connection != "" {
		problems = append(problems, `trigger keys "endpoint" and "connection" exclude each other: a connection has its own address`)
	}
	return problems
}

// Size returns about how many bytes of memory the trigger's names take.
func (t Trigger) Size() int {
	const stringHeader = 16
	size := len(t.Endpoint) + len(t.Connection) + len(t.Namespace) + len(t.DeploymentName) + len(t.BuildID)
	for _, names := range [][]string{t.TaskQueues, t.AwaitTaskQueues} {
		for _, name := range names {
			size += stringHeader + len(name)
		}
	}
	return size
}

// Metadata returns the metadata that Parse reads as t. It leaves defaults out.
func (t Trigger) Metadata() map[string]string {
	defaults := Default()
	metadata := map[string]string{}
	for _, k := range keys {
		if value := k.field(&t).format(); value != k.field(&defaults).format() || k.identifies && value != "" {
			metadata[k.name] = value
		}
	}
	return metadata
}
