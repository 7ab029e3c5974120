package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"
)

// checkSchema finds the schema of each of Neaptide's objects as kubeconform does, and returns the first fault.
func checkSchema(t *testing.T, manifest string) error {
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		var object unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(document), &object))
		if kind := object.GroupVersionKind(); kind.Group == "neaptide.dev" {
			var schema spec.Schema
			require.NoError(t, json.Unmarshal([]byte(read(t, root+"/schemas/"+kind.Group+"/"+strings.ToLower(kind.Kind)+"_"+kind.Version+".json")), &schema))
			if err := validate.AgainstSchema(&schema, object.Object, strfmt.Default); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestSchemasTakeTheExamplesAndCatchMistakes(t *testing.T) {
	for _, path := range find(t, "examples/*.yaml", "examples/kustomize/rollout.yaml") {
		assert.NoError(t, checkSchema(t, read(t, path)), path)
	}
	example := read(t, root+"/examples/progressive.yaml")
	for _, c := range []struct{ old, new, want string }{
		{"maxReplicas: 16", "maxReplica: 16", "maxReplica"},
		{"args: [--queues=media]", "arg: [--queues=media]", "containers[0].arg"},
		{"strategy: Progressive", "strategy: Canary", "strategy"},
		{"rampPercentage: 10", `rampPercentage: "10"`, "rampPercentage"},
		{"taskQueues: [media]", `taskQueues: [" media"]`, "taskQueues[0]"},
	} {
		assert.ErrorContains(t, checkSchema(t, strings.Replace(example, c.old, c.new, 1)), c.want)
	}
}
