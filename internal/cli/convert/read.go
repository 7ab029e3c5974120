package convert

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

// maxFileBytes bounds a file, and also its values with every alias written out. Each value counts
// as at least leastValueBytes, since the YAML library takes nearly 2 KiB of memory for one.
const (
	maxFileBytes    = 5 << 20
	leastValueBytes = 20
)

var errTooLarge = errors.New("it is over the limit of 5 MiB or about 250,000 values, with its aliases written out. Split it into smaller files")

// Read returns the objects in a stream of YAML documents or JSON values. Lists give their items.
func Read(name string, r io.Reader) ([]Document, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	} else if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: %w", name, errTooLarge)
	}
	parts, isJSON := readJSON(data)
	if isJSON && bytes.Count(data, []byte(","))*leastValueBytes > maxFileBytes {
		return nil, fmt.Errorf("%s: %w", name, errTooLarge)
	} else if !isJSON {
		if parts, err = readYAML(data); err != nil {
			return nil, fmt.Errorf("%s: %w", name, withAdvice(err, data))
		}
	}
	var documents []Document
	for i, d := range parts {
		d.Source = fmt.Sprintf("%s, document %d", name, i+1)
		if documents, err = appendObjects(documents, d); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// readJSON keeps only the last of two equal keys, as YAML does. The first would escape the checks of decode.
func readJSON(data []byte) (parts []Document, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for {
		var value any // JSON of unknown shape.
		if err := decoder.Decode(&value); err != nil {
			return parts, errors.Is(err, io.EOF)
		}
		text, _ := json.Marshal(value) // It has just been decoded.
		parts = append(parts, Document{JSON: text})
	}
}

// readYAML decodes each document twice: for its comments, and for its values as kubectl reads them, to which yes is true.
func readYAML(data []byte) (parts []Document, err error) {
	nodes, values := kyaml.NewDecoder(bytes.NewReader(data)), yamlv2.NewDecoder(bytes.NewReader(data))
	layout := &kyaml.EncoderOptions{SeqIndent: kyaml.SequenceIndentStyle(kyaml.DeriveSeqIndentStyle(string(data)))}
	for room := maxFileBytes; ; {
		var node kyaml.Node
		if err := nodes.Decode(&node); errors.Is(err, io.EOF) {
			return parts, nil
		} else if err != nil {
			return nil, err
		}
		if err := prepare(&node, &room); err != nil {
			return nil, err
		}
		var d Document
		if d.JSON, err = nextAsJSON(values); err != nil {
			return nil, err
		}
		if text, err := kyaml.MarshalWithOptions(&node, layout); err == nil && bytes.Equal(d.JSON, jsonOf(text)) {
			d.text = text
		}
		parts = append(parts, d)
	}
}

func nextAsJSON(decoder *yamlv2.Decoder) ([]byte, error) {
	var value any // YAML of unknown shape.
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	text, _ := yamlv2.Marshal(value) // It has just been decoded.
	return yaml.YAMLToJSON(text)
}

func withAdvice(err error, data []byte) error {
	switch {
	case errors.Is(err, errTooLarge):
		return err
	case bytes.Contains(data, []byte("{{")):
		return fmt.Errorf("%w. If this is a chart's template, convert the output of helm template", err)
	}
	return fmt.Errorf("%w. Correct it", err)
}

// prepare makes sure that a value can be written again as YAML and as JSON, and takes its size from room.
func prepare(node *kyaml.Node, room *int) error {
	if *room -= max(len(node.Value), leastValueBytes); *room < 0 {
		return errTooLarge
	}
	switch {
	case node.Alias != nil:
		return prepare(node.Alias, room)
	case node.Style&kyaml.FoldedStyle != 0:
		node.Style = kyaml.LiteralStyle // The encoder adds line breaks to folded text that is indented.
	case node.Tag == kyaml.MergeTag:
		node.Tag = "" // The encoder would spell it out.
	}
	for i, child := range node.Content {
		if isKey := node.Kind == kyaml.MappingNode && i%2 == 0; isKey && (cmp.Or(child.Alias, child).Kind != kyaml.ScalarNode || child.Tag == kyaml.NodeTagNull) {
			return fmt.Errorf("line %d: a key must be a text", child.Line)
		}
		if err := prepare(child, room); err != nil {
			return err
		}
	}
	return nil
}

// appendObjects adds d, or the objects in it. What is no object gets an empty Kind.
func appendObjects(documents []Document, d Document) ([]Document, error) {
	var head struct {
		metav1.TypeMeta `json:",inline"`

		Metadata struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"metadata"`
		Items []json.RawMessage `json:"items"`
	}
	var err error
	switch d.JSON[0] {
	case 'n':
		return documents, nil // Only comments, as from a chart's template that is turned off.
	case '[':
		head.Kind, err = "List", json.Unmarshal(d.JSON, &head.Items)
	case '{':
		err = json.Unmarshal(d.JSON, &head)
	}
	if err != nil {
		// Decode's error names the field as the file does.
		return nil, fmt.Errorf("%s: %w. Correct that field", d.Source, cmp.Or(stored.Decode(d.JSON, &head), err))
	}
	if !strings.HasSuffix(head.Kind, "List") || head.Metadata.Name != "" {
		d.TypeMeta, d.Namespace, d.Name = head.TypeMeta, head.Metadata.Namespace, head.Metadata.Name
		return append(documents, d), nil
	}
	for i, item := range head.Items {
		if documents, err = appendObjects(documents, Document{Source: fmt.Sprintf("%s, item %d", d.Source, i+1), JSON: item}); err != nil {
			return nil, err
		}
	}
	return documents, nil
}
