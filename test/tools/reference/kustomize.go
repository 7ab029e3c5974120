package main

import (
	"fmt"
	"regexp"
	"strings"
)

// referents gives, for each kind that a resource can name, the paths of the fields that do.
var referents = []struct {
	kind  string
	paths *regexp.Regexp
}{
	{"ConfigMap", regexp.MustCompile(`\.configMap(Ref|KeyRef)?\.name$|^spec\.config\.live$`)},
	{"Secret", regexp.MustCompile(`[sS]ecret(s\[\]|Ref|KeyRef)?\.name$|\.secretName$|^spec\.config\.frozenSecrets$`)},
	{"ServiceAccount", regexp.MustCompile(`\.serviceAccountName$`)},
	{"PersistentVolumeClaim", regexp.MustCompile(`\.claimName$`)},
	{"PriorityClass", regexp.MustCompile(`\.priorityClassName$`)},
	{"TriggerAuthentication", regexp.MustCompile(`\.authenticationRef\.name$`)},
	{"WorkerConnection", regexp.MustCompile(`^spec\.temporal\.connection$`)},
}

// nameReferences tells Kustomize which fields must follow when it renames an object.
func nameReferences(kinds []kind) string {
	text := yamlNotice + "nameReference:\n"
	add := func(group, kind, path string) {
		text += fmt.Sprintf("      - {group: %s, kind: %s, path: %s}\n", group, kind, strings.NewReplacer("[]", "", ".", "/").Replace(path))
	}
	for _, referent := range referents {
		text += fmt.Sprintf("  - kind: %s\n    fieldSpecs:\n", referent.kind)
		for _, k := range kinds {
			for _, f := range fieldsOf("spec", k.Properties["spec"]) {
				if referent.paths.MatchString(f.path) {
					add(k.Group, k.Kind, f.path)
				}
			}
		}
		if referent.kind == "WorkerConnection" {
			add("keda.sh", "ScaledObject", "spec.triggers[].metadata.connection")
		}
	}
	return text
}
