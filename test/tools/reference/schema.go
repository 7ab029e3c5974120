package main

import (
	"encoding/json"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// jsonSchema is the CRD's schema for editors and kubeconform.
func (k kind) jsonSchema() (string, error) {
	s := forEditors(*k.DeepCopy())
	s.Schema = "http://json-schema.org/draft-04/schema#"
	for name, value := range map[string]string{"apiVersion": k.GroupVersion().String(), "kind": k.Kind} {
		s.Properties[name] = props{Type: "string", Enum: []apiextensionsv1.JSON{{Raw: []byte(`"` + value + `"`)}}}
	}
	text, err := json.MarshalIndent(s, "", " ")
	return string(text) + "\n", err
}

// withoutPOSIXClasses writes a pattern so that JavaScript reads it as Go does.
var withoutPOSIXClasses = strings.NewReplacer("[:space:]", `\t-\r `, "[:cntrl:]", `\x00-\x1f\x7f`).Replace

// forEditors refuses unknown fields, as kubectl does, and drops the rules that only the API server can check.
func forEditors(p props) props {
	p.Pattern, p.XValidations = withoutPOSIXClasses(p.Pattern), nil
	if len(p.Properties) > 0 {
		p.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: false}
	}
	for name, property := range p.Properties {
		p.Properties[name] = forEditors(property)
	}
	if p.Items != nil {
		*p.Items.Schema = forEditors(*p.Items.Schema)
	}
	return p
}
