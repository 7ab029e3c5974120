package convert

import (
	"bytes"
	"encoding/json"
	"fmt"

	"sigs.k8s.io/yaml"
)

// YAML returns the result as a manifest. The objects in Others keep their comments.
func (r Result) YAML() ([]byte, error) {
	var out bytes.Buffer
	for _, d := range r.documents() {
		text := d.text
		if text == nil {
			var err error
			if text, err = yaml.JSONToYAML(d.JSON); err != nil {
				return nil, fmt.Errorf("write %s: %w", d, err)
			}
		}
		out.WriteString("---\n")
		out.Write(text)
	}
	return out.Bytes(), nil
}

// JSON returns the result as a List.
func (r Result) JSON() ([]byte, error) {
	list := struct {
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Items      []json.RawMessage `json:"items"`
	}{"v1", "List", []json.RawMessage{}}
	for _, d := range r.documents() {
		list.Items = append(list.Items, d.JSON)
	}
	text, err := json.MarshalIndent(list, "", "    ")
	return append(text, '\n'), err
}

// documents lists the objects in the order in which they can be applied.
func (r Result) documents() []Document {
	return appendEncoded(appendEncoded(append([]Document{}, r.Others...), r.Connections), r.Rollouts)
}

func appendEncoded[T any](documents []Document, objects []T) []Document {
	for _, o := range objects {
		data, _ := json.Marshal(o) // API types always encode.
		documents = append(documents, Document{JSON: data})
	}
	return documents
}
