package convert

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/internal/twc"
)

// Document is one object of a manifest.
type Document struct {
	metav1.TypeMeta
	Namespace, Name string
	// Source says where it stood, for messages.
	Source string
	JSON   []byte
	// text is the YAML as it was written. It is nil for JSON, and for an item of a list.
	text []byte
}

func (d Document) String() string {
	if d.Kind == "" {
		return d.Source
	}
	return d.Kind + " " + strings.TrimPrefix(d.Namespace+"/"+d.Name, "/")
}

// is reports whether the document is of one of the controller's kinds.
func (d Document) is(kinds ...string) bool {
	for _, kind := range kinds {
		if d.GroupVersionKind().GroupKind() == twc.GroupVersion.WithKind(kind).GroupKind() {
			return true
		}
	}
	return false
}

// isKEDA reports whether the document is of one of KEDA's kinds.
func (d Document) isKEDA(kinds ...string) bool {
	return d.GroupVersionKind().Group == kedav1alpha1.GroupVersion.Group && slices.Contains(kinds, d.Kind)
}

// Read returns the objects in a stream of YAML documents or JSON values. Lists give their items.
func Read(name string, r io.Reader) ([]Document, error) {
	data, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	parts, isJSON := splitJSON(data)
	if !isJSON {
		if parts, err = splitYAML(data); err != nil {
			return nil, fmt.Errorf("%s: %w. Put --- on a line of its own", name, err)
		}
	}
	var documents []Document
	for i, part := range parts {
		d := Document{Source: fmt.Sprintf("%s, document %d", name, i+1), JSON: part}
		if !isJSON {
			d.text = part
			if d.JSON, err = yaml.YAMLToJSON(part); err != nil && bytes.Contains(part, []byte("{{")) {
				return nil, fmt.Errorf("%s: %w. If this is a chart's template, convert the output of helm template", d.Source, err)
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w. Correct it; lines count from the start of that document", d.Source, err)
			}
		}
		if documents, err = appendObjects(documents, d); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// splitJSON keeps only the last of two equal keys, as YAML does. The first would escape the checks of decode.
func splitJSON(data []byte) (values [][]byte, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for {
		var value any // JSON of unknown shape.
		if err := decoder.Decode(&value); err != nil {
			return values, errors.Is(err, io.EOF)
		}
		text, _ := json.Marshal(value) // It has just been decoded.
		values = append(values, text)
	}
}

func splitYAML(data []byte) (documents [][]byte, err error) {
	// YAML also ends a line at a lone CR. The reader does not, and would lose every document but the first.
	data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)))
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, bytes.Clone(document))
	}
}

// appendObjects adds d, or the objects in it. What is no object gets an empty Kind.
func appendObjects(documents []Document, d Document) ([]Document, error) {
	var head struct {
		metav1.TypeMeta
		Metadata struct{ Namespace, Name string }
		Items    []json.RawMessage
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
		return nil, fmt.Errorf("%s: %w. Correct that field", d.Source, err)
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
