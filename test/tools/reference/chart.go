package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

func chartPage() (string, error) {
	values, err := kyaml.ReadFile("charts/neaptide/values.yaml")
	if err != nil {
		return "", err
	}
	rows, err := valueRows("", values.YNode())
	return markdownNotice + "# Chart values\n\n[Install](../install.md) explains how they work together. The chart refuses an unknown key.\n" +
		table("Value", "Default", "Meaning") + rows, err
}

// valueRows has a row for each key with a comment. Any other key must hold keys that have one.
func valueRows(prefix string, mapping *kyaml.Node) (rows string, err error) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		path, value := prefix+pair[0].Value, pair[1]
		comment := strings.ReplaceAll(pair[0].HeadComment, "# ", "")
		isGroup := value.Kind == kyaml.MappingNode && len(value.Content) > 0 && (comment == "" || value.Content[0].HeadComment != "")
		switch {
		case isGroup:
			if comment != "" {
				rows += row(code(path), "", sentence(comment))
			}
			more, groupErr := valueRows(path+".", value)
			rows, err = rows+more, errors.Join(err, groupErr)
		case comment == "":
			err = errors.Join(err, fmt.Errorf("%s has no comment in values.yaml", path))
		default:
			text, _ := kyaml.Marshal(value) // It has just been read.
			text, _ = yaml.YAMLToJSON(text)
			rows += row(code(path), code(strings.ReplaceAll(string(text), `,"`, `, "`)), sentence(comment))
		}
	}
	return rows, err
}
