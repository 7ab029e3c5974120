package stored

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	kjson "sigs.k8s.io/json"
)

// FieldError is a value that does not fit its field.
type FieldError struct {
	// Path is such as spec.template.spec.containers[0].ports[0].containerPort.
	Path  string
	Value string
	// Want is such as "a whole number from 0 to 255".
	Want string
}

func (e *FieldError) Error() string {
	return fmt.Sprintf("%s is %.40s, and must be %s", cmp.Or(e.Path, "the value"), e.Value, e.Want)
}

// Decode fills a value from JSON. It leaves out each field that cannot be decoded, fills
// in the rest, and returns a *FieldError for the first. It is quick whatever the input.
func Decode[T any](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree any // JSON of unknown shape.
	if err := decoder.Decode(&tree); err != nil {
		return err
	}
	// Only what the sieve has seen is decoded. The data itself could hide a value behind a repeated key.
	var s sieve
	rest, _ := json.Marshal(s.sift(tree, reflect.TypeFor[T]())) // It has just been decoded.
	err := kjson.UnmarshalCaseSensitivePreserveInts(rest, into)
	if s.first != nil {
		return s.first
	}
	return err
}

// sieve walks JSON beside the Go type that it is meant for.
type sieve struct {
	path  []string
	first *FieldError
}

// sift returns the value with null in place of each part that does not fit.
func (s *sieve) sift(value any, t reflect.Type) any {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	switch {
	case value == nil:
	case decodesItself(t):
		return s.siftLeaf(value, t)
	case isObject && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map):
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if field := memberType(t, key); field != nil {
				object[key] = s.siftAt("."+key, object[key], field)
			}
		}
	case isList && t.Kind() == reflect.Slice:
		for i := range list {
			list[i] = s.siftAt("["+strconv.Itoa(i)+"]", list[i], t.Elem())
		}
	default:
		return s.siftLeaf(value, t)
	}
	return value
}

func (s *sieve) siftAt(step string, value any, t reflect.Type) any {
	s.path = append(s.path, step)
	defer func() { s.path = s.path[:len(s.path)-1] }()
	return s.sift(value, t)
}

// smallQuantity bounds the digits of a quantity and of its exponent. Kubernetes' parser takes hours over 1e-999999999.
var smallQuantity = regexp.MustCompile(`^"?\s*[+-]?[0-9.]{0,40}([eE][+-]?[0-9]{1,2}|[A-Za-z]{0,2})\s*"?$`)

func (s *sieve) siftLeaf(value any, t reflect.Type) any {
	if _, isText := value.(string); isText && t.Kind() == reflect.String {
		return value
	}
	text, _ := json.Marshal(value) // It has just been decoded.
	if (t != reflect.TypeFor[resource.Quantity]() || smallQuantity.Match(text)) && json.Unmarshal(text, reflect.New(t).Interface()) == nil {
		return value
	}
	if s.first == nil {
		s.first = &FieldError{Path: strings.TrimPrefix(strings.Join(s.path, ""), "."), Value: string(text), Want: describe(t)}
	}
	return nil
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[resource.Quantity]():
		return "a quantity such as 512Mi or 0.5"
	case t == reflect.TypeFor[intstr.IntOrString]():
		return "a text, or a whole number up to 2147483647"
	case t.Name() == "Duration":
		return "a duration such as 30s"
	case strings.HasSuffix(t.Name(), "Time"):
		return "a time such as 2026-01-02T15:04:05Z"
	case t.Kind() == reflect.Int32 || t.Kind() == reflect.Int64:
		return fmt.Sprintf("a whole number up to %d", uint64(1)<<(t.Bits()-1)-1)
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.String:
		return "a text in quotes"
	case t.Kind() == reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}

func decodesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// structFields caches, for each struct type, the types of its fields by their names in JSON.
var structFields sync.Map

// memberType returns the type that a key of a map or a struct holds, or nil for an unknown field.
func memberType(t reflect.Type, key string) reflect.Type {
	if t.Kind() == reflect.Map {
		return t.Elem()
	}
	cached, _ := structFields.Load(t)
	fields, ok := cached.(map[string]reflect.Type)
	if !ok {
		fields = map[string]reflect.Type{}
		addFields(fields, t)
		structFields.Store(t, fields)
	}
	return fields[key]
}

func addFields(fields map[string]reflect.Type, t reflect.Type) {
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name != "":
			fields[name] = field.Type
		case field.Anonymous && field.Type.Kind() == reflect.Struct:
			addFields(fields, field.Type)
		default:
			fields[field.Name] = field.Type
		}
	}
}
