package main

import (
	"maps"
	"os"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

type props = apiextensionsv1.JSONSchemaProps

// kind is one of Neaptide's resources.
type kind struct {
	schema.GroupVersionKind
	props
}

func readKinds(plurals ...string) (kinds []kind, err error) {
	for _, plural := range plurals {
		text, err := os.ReadFile("charts/neaptide/files/crds/neaptide.dev_" + plural + ".yaml")
		if err != nil {
			return nil, err
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(text, &crd); err != nil {
			return nil, err
		}
		for _, version := range crd.Spec.Versions {
			kinds = append(kinds, kind{schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}, *version.Schema.OpenAPIV3Schema})
		}
	}
	return kinds, nil
}

// field is one property, at any depth.
type field struct {
	// path is such as spec.pools[].name.
	path     string
	required bool
	props
}

// fieldsOf returns the fields below an object or a list of objects, each before its own.
func fieldsOf(path string, parent props) []field {
	if parent.Items != nil {
		return fieldsOf(path+"[]", *parent.Items.Schema)
	}
	var fields []field
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		f := field{path + "." + name, slices.Contains(parent.Required, name), parent.Properties[name]}
		fields = append(append(fields, f), fieldsOf(f.path, f.props)...)
	}
	return fields
}
