package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// describedElsewhere matches the fields that are Kubernetes' own, and those in a pool that repeat the spec's.
var describedElsewhere = regexp.MustCompile(`\.(template|resources|conditions\[\])\.|^spec\.pools\[\]\.\w+\.`)

// sections have a table of their own.
var sections = []string{"spec.scaling", "spec.sidecar", "spec.rollout", "spec.sunset", "spec.podReplacement"}

func fieldsPage(kinds []kind) (string, error) {
	page := markdownNotice + "# Fields\n\n`kubectl explain` gives the same text. [Resources](../resources.md) has examples. Durations take `ms`, `s`, `m` and `h`.\n"
	var errs []error
	for _, k := range kinds {
		page += fmt.Sprintf("\n## %s\n\n%s\n", k.Kind, escapeProse(k.Description))
		rows := map[string]string{}
		for _, f := range append(fieldsOf("spec", k.Properties["spec"]), fieldsOf("status", k.Properties["status"])...) {
			if describedElsewhere.MatchString(f.path) {
				continue
			} else if f.Description == "" {
				errs = append(errs, fmt.Errorf("%s of %s has no description: give its Go field a comment", f.path, k.Kind))
			}
			section, _, _ := strings.Cut(f.path, ".")
			if i := slices.IndexFunc(sections, func(s string) bool { return strings.HasPrefix(f.path, s+".") }); i >= 0 {
				section = sections[i]
			}
			rows[section] += row(code(strings.TrimPrefix(f.path, section+".")), typeOf(f.props), defaultOf(f), meaningOf(f))
		}
		for _, section := range slices.Concat([]string{"spec"}, sections, []string{"status"}) {
			if rows[section] != "" {
				page += fmt.Sprintf("\n### %s %s\n", k.Kind, section) + table("Field", "Type", "Default", "Meaning") + rows[section]
			}
		}
	}
	return page, errors.Join(errs...)
}

func typeOf(p props) string {
	switch {
	case p.Enum != nil:
		var values []string
		for _, value := range p.Enum {
			values = append(values, code(strings.Trim(string(value.Raw), `"`)))
		}
		return strings.Join(values, ", ")
	case p.XIntOrString:
		return "integer or string"
	case p.Items != nil:
		return "list of " + typeOf(*p.Items.Schema) + "s"
	case p.Minimum != nil && p.Maximum != nil:
		return fmt.Sprintf("%.0f to %.0f", *p.Minimum, *p.Maximum)
	case len(p.XValidations) > 0 && strings.Contains(p.XValidations[0].Rule, "duration(self)"):
		return "duration"
	case p.Type == "":
		return "JSON"
	}
	return p.Type
}

func defaultOf(f field) string {
	switch {
	case f.required && strings.HasPrefix(f.path, "spec"):
		return "required"
	case f.Default == nil || f.Type == "object":
		return ""
	}
	return code(strings.Trim(string(f.Default.Raw), `"`))
}

func meaningOf(f field) string {
	if f.MaxItems != nil {
		return fmt.Sprintf("%s At most %d.", escapeProse(f.Description), *f.MaxItems)
	}
	return escapeProse(f.Description)
}
