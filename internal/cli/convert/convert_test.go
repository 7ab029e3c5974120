package convert

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var samples = []string{"hpa", "old", "groups", "keda"}

func sample(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name + ".yaml")
	require.NoError(t, err)
	return string(text)
}

func convert(text string, options Options) (Result, error) {
	documents, err := Read("input", strings.NewReader(text))
	if err != nil {
		return Result{}, err
	}
	return Manifests(documents, options)
}

func TestSamples(t *testing.T) {
	for _, name := range samples {
		result, err := convert(sample(t, name), Options{})
		require.NoError(t, err)
		got, err := result.YAML()
		require.NoError(t, err)
		for _, note := range result.Notes {
			got = fmt.Appendln(got, "#", note)
		}
		path := "testdata/" + name + ".golden"
		if *update {
			require.NoError(t, os.WriteFile(path, got, 0o600))
		}
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, string(want), string(got))
	}
}

func TestDeletionComesAfterTheSumOfBothDelays(t *testing.T) {
	for name, want := range map[string]time.Duration{"hpa": 150 * time.Minute, "old": 25 * time.Hour, "groups": time.Hour} {
		result, err := convert(sample(t, name), Options{})
		require.NoError(t, err)
		require.Equal(t, want, result.Rollouts[0].Spec.Sunset.DeleteDelay.Value())
	}
}

func TestManifestsAsPeopleKeepThem(t *testing.T) {
	text := sample(t, "hpa")
	want, err := convert(text, Options{})
	require.NoError(t, err)
	documents, err := Read("input", strings.NewReader(text))
	require.NoError(t, err)
	var objects []string
	for _, d := range documents {
		var indented bytes.Buffer
		require.NoError(t, json.Indent(&indented, d.JSON, "", "\t"))
		objects = append(objects, indented.String())
	}
	array := "[" + strings.Join(objects, ",") + "]"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)

	for form, text := range map[string]string{
		"CRLF":                strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(text, "\n", "\r"),
		"BOM":                 "\ufeff" + text,
		"UTF-16":              utf16,
		"no last newline":     strings.TrimSpace(text),
		"commented separator": strings.ReplaceAll(text, "---\n", "--- # next\n"),
		"empty documents":     "---\n---\n" + text + "---\n",
		"ended documents":     strings.Join(objects, "\n...\n---\n") + "\n...\n",
		"objects beside ---":  "--- " + strings.Join(objects, "\n--- "),
		"JSON stream":         strings.Join(objects, "\n"),
		"JSON with a BOM":     "\ufeff" + array,
		"JSON List":           `{"apiVersion": "v1", "kind": "List", "items": ` + array + "}",
		"JSON documents":      strings.Join(objects, "\n---\n"),
	} {
		got, err := convert(text, Options{})
		require.NoError(t, err, form)
		require.Equal(t, want.Rollouts, got.Rollouts, form)
		require.Equal(t, want.Connections, got.Connections, form)
		require.Equal(t, want.Notes, got.Notes, form)
		require.Len(t, got.Others, 1, form)
	}
}

func TestBadInputNamesTheFieldAndTheFix(t *testing.T) {
	for _, c := range []struct{ sample, old, new, want string }{
		{"hpa", "deleteDelay: 2h", "deleteDelay: 7d", `spec.sunset.deleteDelay is "7d": give a duration`},
		{"hpa", "pauseDuration: 10m", "pauseDuration: soon", "spec.rollout.steps[1].pauseDuration"},
		{"hpa", "strategy: Progressive", "strategy: Canary", "use AllAtOnce, Progressive or Manual"},
		{"hpa", "dns:///shop", "xds:///shop", "spec.hostPort"},
		{"hpa", "    connectionRef: {name: cloud}\n", "", "connectionRef is missing"},
		{"hpa", "maxReplicas: 30", "maxReplicas: many", "maxReplicas"},
		{"hpa", "name: orders-budget", "name: orders-hpa", "given twice"},
		{"hpa", "  name: orders\n", "  name: {{ .Release.Name }}-x\n", "helm template"},
		{"hpa", "kind: WorkerDeployment", "kind: workerdeployment", "kind WorkerDeployment"},
		{"hpa", "averageUtilization: 70", `averageValue: "1e-999999999"`, ".target.averageValue is"},
		{"old", "name: mail", "name: 7", "metadata.name is 7, and must be a text in quotes"},
		{"old", "name: mail", "name: {{ .Values.name }}", "a key must be a text. If this is a chart's template"},
		{"old", "name: mail", "name: Mail", "metadata.name"},
		{"old", "replicas: 3", `replicas: "3"`, `: spec.replicas is "3", and must be a whole number`},
		{"groups", "taskQueue: flows, ", "", "--task-queues flows=QUEUE"},
		{"groups", "workerGroup: flows", "workerGroup: flow", "spec.workerGroup"},
		{"groups", `targetQueueSize: "20"`, `targetQueueSize: "0"`, "triggers[0]"},
	} {
		require.Contains(t, sample(t, c.sample), c.old)
		_, err := convert(strings.Replace(sample(t, c.sample), c.old, c.new, 1), Options{})
		require.ErrorContains(t, err, c.want)
	}
}

func TestAPodTemplateThatCannotBeDecodedIsRefusedByItsField(t *testing.T) {
	for container, field := range map[string]string{
		`"ports": [{"containerPort": 80808080808}]`:           "ports[0].containerPort",
		`"resources": {"limits": {"memory": "1e1.5"}}`:        "resources.limits.memory",
		`"resources": {"limits": {"memory": "1e-999999999"}}`: "resources.limits.memory",
	} {
		_, err := convert(workerWith(container), Options{})
		require.ErrorContains(t, err, "spec.template.spec.containers[0]."+field)
	}
}

func TestOfTwoEqualKeysOnlyTheLastIsParsed(t *testing.T) {
	result, err := convert(workerWith(`"resources": {"limits": {"memory": "1e-999999999", "memory": "1Gi"}}`), Options{})
	require.NoError(t, err)
	require.Equal(t, "1Gi", result.Rollouts[0].Spec.Template.Spec.Containers[0].Resources.Limits.Memory().String())
}

func workerWith(container string) string {
	return `{"apiVersion": "temporal.io/v1alpha1", "kind": "WorkerDeployment", "metadata": {"name": "orders"}, "spec": {
		"workerOptions": {"connectionRef": {"name": "temporal"}, "temporalNamespace": "default"}, "rollout": {"strategy": "AllAtOnce"},
		"template": {"spec": {"containers": [{"name": "worker", ` + container + `}]}}}}`
}

func TestQueuesOfAGroupCanBeGiven(t *testing.T) {
	result, err := convert(strings.Replace(sample(t, "groups"), "taskQueue: flows, ", "", 1), Options{TaskQueues: map[string][]string{"flows": {"a", "b"}}})
	require.NoError(t, err)
	require.EqualValues(t, []string{"a", "b"}, result.Rollouts[0].Spec.Pools[0].TaskQueues)
}

// Whatever is accepted comes out as a manifest of the same objects, with none of the controller's left.
func FuzzConvert(f *testing.F) {
	for _, name := range samples {
		f.Add(sample(f, name))
	}
	f.Add(`[null, 1, "a", [], {"kind": "List", "items": [{}]}]`)
	f.Fuzz(func(t *testing.T, text string) {
		result, err := convert(text, Options{})
		if err != nil {
			return
		}
		out, err := result.JSON()
		require.NoError(t, err)
		again, err := convert(string(out), Options{})
		require.NoError(t, err)
		require.Len(t, again.Others, len(result.Others)+len(result.Connections)+len(result.Rollouts))
		require.Empty(t, again.Connections)
	})
}
