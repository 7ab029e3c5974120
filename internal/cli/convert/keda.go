package convert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// DefaultScalerAddress is where the chart puts the scaler, if it is installed as the README says.
const DefaultScalerAddress = "neaptide.keda:9090"

// The kinds of KEDA.
const (
	kindScaledObject          = "ScaledObject"
	kindScaledJob             = "ScaledJob"
	kindAuthentication        = "TriggerAuthentication"
	kindClusterAuthentication = "ClusterTriggerAuthentication"
)

// temporalType is the type of KEDA's own scaler for Temporal.
const temporalType = "temporal"

// temporalKeys are the keys that KEDA's temporal scaler reads from a trigger. It ignores all others.
var temporalKeys = []string{
	"endpoint", "endpointFromEnv", "namespace", "namespaceFromEnv", "taskQueue", "taskQueueFromEnv", "buildId", "buildIdFromEnv",
	"workerDeploymentName", "workerDeploymentNameFromEnv", "workerDeploymentBuildId", "workerDeploymentBuildIdFromEnv",
	"workflowTaskQueueForCount", "workflowTaskQueueForCountFromEnv", "includeRunningWorkflowCount",
	"targetQueueSize", "activationTargetQueueSize", "queueTypes", "selectAllActive", "selectUnversioned",
	"apiKeyFromEnv", "enableTLS", "unsafeSsl", "tlsServerName", "minConnectTimeout",
}

// scalable is what conversion reads of a ScaledObject or ScaledJob. All else stays as it was written.
type scalable struct {
	ScaleTargetRef kedav1alpha1.ScaleTarget     `json:"scaleTargetRef"`
	Triggers       []kedav1alpha1.ScaleTriggers `json:"triggers"`
	Fallback       *struct{}                    `json:"fallback"`
	Advanced       struct {
		ScalingModifiers struct {
			Formula string `json:"formula"`
		} `json:"scalingModifiers"`
	} `json:"advanced"`
}

// scalableOf returns what can be read of d, even beside an error.
func scalableOf(d Document) (scalable, error) {
	var r resource[scalable]
	if err := stored.Decode(d.JSON, &r); err != nil {
		return r.Spec, fmt.Errorf("%w. Correct that field", err)
	}
	return r.Spec, nil
}

// hasTemporalTrigger also knows an object whose kind or apiVersion is misspelt, so that it does not pass through in silence.
func hasTemporalTrigger(d Document) bool {
	if d.APIVersion != "" && !strings.HasPrefix(strings.ToLower(d.APIVersion), kedav1alpha1.GroupVersion.Group) {
		return false
	}
	spec, _ := scalableOf(d) // The faults of an object that passes through are not ours to report.
	return slices.ContainsFunc(spec.Triggers, func(t kedav1alpha1.ScaleTriggers) bool { return t.Type == temporalType })
}

// convertScalable points the temporal triggers of an object at Neaptide.
// A trigger that would then scale wrongly, or not at all, stays with KEDA's own scaler.
func (c *converter) convertScalable(d Document) error {
	if !d.isKEDA(kindScaledObject, kindScaledJob) {
		return fmt.Errorf("write it as apiVersion %s and kind %s", kedav1alpha1.GroupVersion, kindScaledObject)
	}
	spec, err := scalableOf(d)
	if err != nil {
		return err
	}
	c.result.TemporalScalers++
	converted := map[int]kedav1alpha1.ScaleTriggers{}
	for i, old := range spec.Triggers {
		if old.Type != temporalType {
			continue
		}
		t := &temporalTrigger{converter: c, owner: d, spec: spec, path: fmt.Sprintf("spec.triggers[%d]", i), ScaleTriggers: *old.DeepCopy()}
		if err := t.convert(); err != nil {
			return fmt.Errorf("%s: %w", t.path, err)
		} else if t.Type != temporalType {
			converted[i] = t.ScaleTriggers
		}
	}
	if len(converted) > 0 {
		if spec.Fallback != nil {
			c.noteLost(d, "spec.fallback. It would wake a sleeping worker when Temporal is down, and could stop busy pods. Without it, KEDA holds the count")
		}
		if spec.ScaleTargetRef.Kind == "StatefulSet" {
			c.note(d, "a StatefulSet always removes its last pod first, so Neaptide cannot have the idle ones go first. A Deployment allows that")
		}
		d, err = rewrite(d, converted)
	}
	c.result.Others = append(c.result.Others, d)
	return err
}

// temporalTrigger is one of KEDA's temporal triggers, on its way to being Neaptide's.
type temporalTrigger struct {
	kedav1alpha1.ScaleTriggers
	converter *converter
	owner     Document
	spec      scalable
	path      string
}

// lose reports a field of the trigger that the result does not have.
func (t *temporalTrigger) lose(field, format string, args ...any) {
	t.converter.noteLost(t.owner, "%s.%s. %s", t.path, field, fmt.Sprintf(format, args...))
}

func (t *temporalTrigger) convert() error {
	written := t.Metadata
	t.Metadata = asKEDAReads(written)
	credentials, err := t.credentials()
	if err != nil {
		return err
	}
	if why := cmp.Or(t.obstacle(written), credentials.obstacle(t.Metadata)); why != "" {
		t.converter.noteLost(t.owner, "%s, which stays with KEDA's scaler. %s", t.path, why)
		return nil
	}
	if t.Metadata["taskQueue"]+t.Metadata["taskQueueFromEnv"] == "" {
		return errors.New("metadata.taskQueue is missing: name the task queue, as KEDA's scaler requires")
	}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if !slices.Contains(temporalKeys, key) {
			t.lose(fmt.Sprintf("metadata[%.100q]", key), "KEDA's scaler does not read it there, so it never had an effect")
		}
	}
	t.convertMetric()
	if err := t.convertCredentials(credentials); err != nil {
		return err
	}
	t.Type, t.Metadata["scalerAddress"] = "external-push", cmp.Or(t.converter.options.ScalerAddress, DefaultScalerAddress)
	_, err = trigger.ParseWritten(t.Metadata)
	return err
}

// asKEDAReads returns the keys that had an effect. To KEDA a blank key is absent, and a value wins over its FromEnv form.
func asKEDAReads(written map[string]string) map[string]string {
	metadata := map[string]string{}
	for key, value := range written {
		base, fromEnv := strings.CutSuffix(key, "FromEnv")
		overridden := fromEnv && slices.Contains(temporalKeys, base) && strings.TrimSpace(written[base]) != ""
		if value = strings.TrimSpace(value); value != "" && !overridden && slices.Contains(temporalKeys, key) {
			metadata[key] = value
		}
	}
	if endpoint, ok := metadata["endpoint"]; ok {
		metadata["endpoint"] = withoutScheme(endpoint)
	}
	if queue, ok := metadata["taskQueue"]; ok {
		metadata["taskQueue"] = listItem(queue)
	}
	return metadata
}

// listItem writes a name so that a trigger's list holds it as one item. KEDA's taskQueue is no list.
var listItem = strings.NewReplacer(`\`, `\\`, `,`, `\,`).Replace

// obstacle says why the trigger cannot be Neaptide's, or returns "".
func (t *temporalTrigger) obstacle(written map[string]string) string {
	has := func(key string) bool { return t.Metadata[key]+t.Metadata[key+"FromEnv"] != "" }
	blank := func(key string) bool {
		_, plain := written[key]
		_, fromEnv := written[key+"FromEnv"]
		return (plain || fromEnv) && !has(key)
	}
	switch {
	case t.owner.Kind == kindScaledJob:
		return "Neaptide's metric is a number of pods, and Jobs cannot be scaled in. Run the worker as a Deployment under a ScaledObject"
	case t.spec.Advanced.ScalingModifiers.Formula != "":
		return "The formula in spec.advanced.scalingModifiers expects waiting tasks, and Neaptide gives a number of pods. " +
			"Remove it and convert again; Neaptide's taskQueue can then list several queues"
	case has("buildId"):
		return "Neaptide does not know the rule-based versions of metadata.buildId. Use workerDeploymentName and workerDeploymentBuildId"
	case blank("workerDeploymentName") || blank("workerDeploymentBuildId"):
		return "Its version is blank. Fill in workerDeploymentName and workerDeploymentBuildId, or remove both if the whole queue is meant"
	}
	return ""
}

// convertMetric allows for Neaptide's metric: the pods wanted, against a target of 1.
func (t *temporalTrigger) convertMetric() {
	if t.MetricType != "" && t.MetricType != autoscalingv2.AverageValueMetricType {
		t.lose("metricType", "Neaptide gives a number of pods, which the HPA must not multiply by the pods there are. targetQueueSize is now for each pod")
		t.MetricType = ""
	}
	if t.Metadata["targetQueueSize"] == "0" {
		t.lose("metadata.targetQueueSize", "The least is 1")
		t.Metadata["targetQueueSize"] = "1"
	}
}
