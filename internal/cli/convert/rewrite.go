package convert

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"sigs.k8s.io/kustomize/kyaml/comments"
	"sigs.k8s.io/kustomize/kyaml/order"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

// removedPaths are the fallback, and what a server adds. The result could not be applied with the latter.
var removedPaths = []string{
	"/spec/fallback", "/status", "/metadata/uid", "/metadata/resourceVersion", "/metadata/generation", "/metadata/creationTimestamp",
	"/metadata/managedFields", "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration",
}

// rewrite returns a ScaledObject with the triggers at some indexes replaced, and without removedPaths.
func rewrite(d Document, triggers map[int]kedav1alpha1.ScaleTriggers) (Document, error) {
	var operations []string
	for i, t := range triggers {
		value, _ := json.Marshal(t) // API types always encode.
		operations = append(operations, fmt.Sprintf(`{"op": "replace", "path": "/spec/triggers/%d", "value": %s}`, i, value))
	}
	for _, path := range removedPaths {
		operations = append(operations, fmt.Sprintf(`{"op": "remove", "path": %q}`, path))
	}
	patch, err := jsonpatch.DecodePatch([]byte("[" + strings.Join(operations, ",") + "]"))
	if err == nil {
		d.JSON, err = patch.ApplyWithOptions(d.JSON, &jsonpatch.ApplyOptions{AllowMissingPathOnRemove: true})
	}
	if err != nil {
		return d, fmt.Errorf("replace its triggers: %w", err)
	}
	d.text = withLayoutOf(d.text, d.JSON)
	return d, nil
}

// withLayoutOf writes an object with the comments and the order of fields of its earlier text, so that a diff is short.
// It returns nil if that cannot be done without changing a value.
func withLayoutOf(earlier, object []byte) []byte {
	plain, err := yaml.JSONToYAML(object)
	if earlier == nil || err != nil {
		return nil
	}
	from, fromErr := kyaml.Parse(string(earlier))
	to, toErr := kyaml.Parse(string(plain))
	if fromErr != nil || toErr != nil || from.DeAnchor() != nil || comments.CopyComments(from, to) != nil || order.SyncOrder(from, to) != nil {
		return nil
	}
	text, err := kyaml.MarshalWithOptions(to.Document(), &kyaml.EncoderOptions{SeqIndent: kyaml.SequenceIndentStyle(kyaml.DeriveSeqIndentStyle(string(earlier)))})
	if err != nil || !jsonpatch.Equal(object, jsonOf(text)) {
		return nil
	}
	return bytes.TrimPrefix(text, []byte("---\n"))
}

func jsonOf(text []byte) []byte {
	data, _ := yaml.YAMLToJSON(text) // Text that is no YAML gives nil, which equals no object.
	return data
}
