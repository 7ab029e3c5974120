package convert

import (
	"errors"
	"fmt"

	strictjson "sigs.k8s.io/json"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

// decode reads the part of d at path, and notes each field that Spec has no place for.
func decode[Spec any](c *converter, d Document, path string, data []byte) (resource[Spec], error) {
	var r resource[Spec]
	// The strict decoder alone would name no field for a bad quantity, and can take hours over one.
	if err := stored.Decode(data, new(resource[Spec])); err != nil {
		return r, fmt.Errorf("%s%w. Correct that field", path, err)
	}
	unknown, err := strictjson.UnmarshalStrict(data, &r, strictjson.DisallowUnknownFields)
	if err != nil {
		return r, fmt.Errorf("%w. Correct that field", err)
	}
	for _, err := range unknown {
		if field, ok := errors.AsType[strictjson.FieldError](err); ok {
			c.noteLost(d, "%s%s", path, field.FieldPath())
		}
	}
	return r, nil
}
