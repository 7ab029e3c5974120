//go:build e2e

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// The objects that a part in the docs is merged into.
const (
	leastRollout = `{"apiVersion": "neaptide.dev/v1alpha1", "kind": "WorkerRollout", "metadata": {"name": "orders"},
		"spec": {"temporal": {"connection": "temporal"}, "template": {"spec": {"containers": [{"name": "worker", "image": "worker:v1"}]}}}}`
	leastScaledObject = `{"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "jobs"}, "spec": {"scaleTargetRef": {"name": "jobs"}}}`
)

// A block that is no whole object says in its first line what it is a part of.
func TestEveryYAMLBlockApplies(t *testing.T) {
	term := newTerminal(t, "blocks")
	const apply = "kubectl apply --dry-run=server --validate=strict --filename -"
	for _, page := range pages(t) {
		for _, b := range blocksOf(t, page) {
			if b.language != "yaml" {
				continue
			}
			script, input := apply, b.text
			switch first, _, _ := strings.Cut(b.text, "\n"); first {
			case "# In a WorkerRollout":
				input = merge(t, leastRollout, b.text)
			case "# In a ScaledObject":
				input = merge(t, leastScaledObject, b.text)
				checkTriggers(t, input)
			case "# In the chart's values":
				script = "helm template neaptide charts/neaptide --values -"
			case "# kustomization.yaml":
				script = "kubectl kustomize " + besideTheExample(t, b.text) + " | " + apply
			}
			output, err := term.try(script, input)
			assert.NoError(t, err, "%s\n%s\n%s", page, b.text, output)
		}
	}
}

func merge(t *testing.T, object, part string) string {
	patch, err := yaml.YAMLToJSONStrict([]byte(part))
	require.NoError(t, err, part)
	merged, err := jsonpatch.MergePatch([]byte(object), patch)
	require.NoError(t, err, part)
	return string(merged)
}

func checkTriggers(t *testing.T, scaledObject string) {
	var so kedav1alpha1.ScaledObject
	require.NoError(t, yaml.Unmarshal([]byte(scaledObject), &so))
	for _, written := range so.Spec.Triggers {
		_, err := trigger.ParseWritten(written.Metadata)
		assert.NoError(t, err, scaledObject)
	}
}

// besideTheExample returns a folder with a kustomization, the example's rollout.yaml, and our component in neaptide.
func besideTheExample(t *testing.T, kustomization string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(root+"/examples/kustomize")))
	require.NoError(t, os.CopyFS(filepath.Join(dir, "neaptide"), os.DirFS(root+"/kustomize")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600))
	return dir
}
