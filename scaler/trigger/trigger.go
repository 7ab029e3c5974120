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
	// DeploymentName and BuildID are empty if the trigger names only task queues.
	DeploymentName, BuildID string
	policy.Settings
}

// Default returns a trigger that has every default, and names no version yet.
func Default() Trigger {
	return Trigger{Source: temporal.Source{Namespace: "default"}, Settings: policy.Defaults()}
}

// Subject returns whose work the trigger is about.
func (t Trigger) Subject() temporal.Subject {
	if t.DeploymentName != "" {
		return temporal.Subject{DeploymentName: t.DeploymentName, BuildID: t.BuildID}
	}
	return temporal.Subject{TaskQueues: t.TaskQueues, UnversionedOnly: t.SelectUnversioned && !t.SelectAllActive}
}

// Counted returns whose workflows includeRunningWorkflowCount counts. As in KEDA, a trigger with no version counts only unversioned ones.
func (t Trigger) Counted() temporal.Subject {
	counted := temporal.Subject{DeploymentName: t.DeploymentName, BuildID: t.BuildID, TaskQueues: t.TaskQueues, UnversionedOnly: t.DeploymentName == ""}
	if t.WorkflowTaskQueueForCount != "" {
		counted.TaskQueues = []string{t.WorkflowTaskQueueForCount}
	}
	return counted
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
		problems = blank(metadata, given)
	}
	if len(problems) == 0 {
		problems = append(t.missing(), t.conflicts()...)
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

// Size returns about how many bytes of memory the trigger's names take.
func (t Trigger) Size() int {
	const stringHeader = 16
	size := len(t.Endpoint) + len(t.Connection) + len(t.Namespace) + len(t.DeploymentName) + len(t.BuildID) +
		len(t.APIKey) + len(t.ServerName) + len(t.WorkflowTaskQueueForCount)
	for _, names := range [][]string{t.TaskQueues, t.AwaitTaskQueues} {
		for _, name := range names {
			size += stringHeader + len(name)
		}
	}
	return size
}

// Metadata returns the metadata that Parse reads as t, but for an API key. It leaves defaults out.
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
