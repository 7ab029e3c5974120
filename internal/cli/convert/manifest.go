package convert

import (
	"slices"
	"strings"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/internal/twc"
)

// Document is one object of a manifest.
type Document struct {
	metav1.TypeMeta
	Namespace, Name string
	// Source says where it stood, for messages.
	Source string
	JSON   []byte
	// text is the YAML with its comments and order of fields. It is nil for JSON, for an item of a list, and if it would change a value.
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
