package trigger

import (
	"maps"
	"slices"
	"strings"
)

// IsOurs reports whether a trigger of a ScaledObject is meant for Neaptide. Its
// address may be anything, so it is known by naming a worker deployment or its version.
func IsOurs(triggerType string, metadata map[string]string) bool {
	return (triggerType == "external" || triggerType == "external-push") && slices.ContainsFunc(slices.Collect(maps.Keys(metadata)), func(name string) bool {
		return strings.HasPrefix(strings.ToLower(strings.TrimSpace(name)), "workerdeployment")
	})
}

// FillFromEnv returns a ScaledObject's metadata as KEDA would send it, taking
// the values of its FromEnv keys from metadata that KEDA did send.
func FillFromEnv(written, sent map[string]string) map[string]string {
	filled := maps.Clone(written)
	for name := range written {
		if strings.HasSuffix(name, fromEnv) {
			filled[name] = sent[name]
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

// ParseWritten reads metadata as it stands in a ScaledObject. A required key that
// comes from the environment gets a stand-in, and any other such key its default.
func ParseWritten(written map[string]string) (Trigger, error) {
	standIns := map[string]string{}
	for name := range written {
		switch strings.ToLower(strings.TrimSpace(strings.TrimSuffix(name, fromEnv))) {
		case "endpoint":
			standIns[name] = "from-env:7233"
		case "workerdeploymentname", "workerdeploymentbuildid":
			standIns[name] = "from-env"
		}
	}
	return Parse(FillFromEnv(written, standIns))
}
