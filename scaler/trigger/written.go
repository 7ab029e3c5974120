package trigger

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// IsOurs reports whether a trigger of a ScaledObject looks as if it is meant for Neaptide, whatever
// its address: it names a worker deployment or its version, or a task queue and where to find it.
func IsOurs(triggerType string, metadata map[string]string) bool {
	has := func(prefix string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(metadata)), func(name string) bool {
			return strings.HasPrefix(strings.ToLower(strings.TrimSpace(name)), prefix)
		})
	}
	return (triggerType == "external" || triggerType == "external-push") &&
		(has("workerdeployment") || (has("taskqueue") && (has("endpoint") || has("connection"))))
}

// FillFromEnv returns a ScaledObject's metadata as KEDA would send it, taking
// the values of its FromEnv keys from metadata that KEDA did send.
func FillFromEnv(written, sent map[string]string) map[string]string {
	return fill(written, func(name string) string { return sent[name] })
}

// fill drops a FromEnv key that has no value, as KEDA does.
func fill(written map[string]string, valueOf func(name string) string) map[string]string {
	filled := maps.Clone(written)
	for name := range written {
		if !strings.HasSuffix(name, fromEnv) {
			continue
		}
		if filled[name] = valueOf(name); filled[name] == "" {
			delete(filled, name)
		}
	}
	return filled
}

// SentFromEnv returns the part of the metadata that KEDA sent which FillFromEnv reads.
func SentFromEnv(sent map[string]string) (filled map[string]string) {
	for name, value := range sent {
		if strings.HasSuffix(name, fromEnv) {
			if filled == nil {
				filled = map[string]string{}
			}
			filled[name] = value
		}
	}
	return filled
}

// ParseWritten reads metadata as it stands in a ScaledObject. A key that comes from
// the environment gets a stand-in if others depend on it, and otherwise its default.
func ParseWritten(written map[string]string) (Trigger, error) {
	standIn := Default()
	standIn.Endpoint, standIn.APIKey = "from-env:7233", "from-env"
	standIn.DeploymentName, standIn.BuildID, standIn.TaskQueues = "from-env", "from-env", []string{"from-env"}
	return parseAs(written, standIn)
}

// parseAs reads written metadata, and gives its FromEnv keys the values that they have in a trigger.
func parseAs(written map[string]string, t Trigger) (Trigger, error) {
	values := t.Metadata()
	return Parse(fill(written, func(name string) string {
		if k, _ := lookUp(name); k != nil {
			return values[k.name]
		}
		return ""
	}))
}

// Matches reports whether KEDA could have asked about a trigger because of the written one. Their sizes and floors may differ.
func Matches(written map[string]string, asked Trigger) bool {
	t, err := parseAs(written, asked)
	if t.APIKey != "" {
		t.APIKey = asked.APIKey // Metadata leaves its value out.
	}
	return err == nil && t.Source == asked.Source && t.Subject().Equal(asked.Subject()) &&
		slices.Equal(t.TaskQueues, asked.TaskQueues) && slices.Equal(t.QueueTypes, asked.QueueTypes)
}

// DroppedVersionKey returns an error if a trigger names no version only because KEDA has dropped the written one's FromEnv keys.
func DroppedVersionKey(written map[string]string, asked Trigger) error {
	if asked.DeploymentName != "" || !Matches(written, asked) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if k, _ := lookUp(name); k != nil && strings.HasPrefix(k.name, "workerDeployment") {
			return fmt.Errorf("trigger key %.100q names the variable %.100q, which is missing or empty in the container that KEDA reads: "+
				"set it, or remove the version's keys to count the whole queue", name, written[name])
		}
	}
	return nil
}
