package convert

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// oldLabel matches a label of the controller's pods, also as Prometheus spells it.
var oldLabel = regexp.MustCompile(`temporal[._]io[/_](build[-_]id|deployment[-_]name|worker[-_]group)\b`)

// newLabels holds what Neaptide's pods have in place of each.
var newLabels = map[string]string{"build-id": v1alpha1.BuildIDLabel, "deployment-name": v1alpha1.RolloutLabel, "worker-group": v1alpha1.PoolLabel}

// noteOldLabels reports each place in an object, apart from its own metadata, that names a label of the controller's pods.
// None is rewritten: adopted pods keep the old labels, and their template must not change.
func (c *converter) noteOldLabels(d Document) {
	var object map[string]any // JSON of unknown shape.
	if !oldLabel.Match(d.JSON) || json.Unmarshal(d.JSON, &object) != nil {
		return
	}
	delete(object, "metadata")
	delete(object, "status")
	c.noteOldLabelsAt(d, "", object)
}

func (c *converter) noteOldLabelsAt(d Document, path string, value any) {
	switch value := value.(type) {
	case string:
		for _, match := range oldLabel.FindAllStringSubmatch(value, -1) {
			c.noteLost(d, "%s, which names the label %s. The pods of a new build have %s in its place",
				strings.TrimPrefix(path, "."), match[0], newLabels[strings.ReplaceAll(match[1], "_", "-")])
		}
	case []any:
		for i, item := range value {
			c.noteOldLabelsAt(d, fmt.Sprintf("%s[%d]", path, i), item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			c.noteOldLabelsAt(d, path, key)
			c.noteOldLabelsAt(d, path+"."+key, value[key])
		}
	}
}
