package packaging

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	_ "sigs.k8s.io/controller-runtime/pkg/controller" // Registers the metrics of controllers and of the process.
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/neaptide-dev/neaptide/server/metrics"
)

// catalog holds the labels of each metric.
type catalog map[string][]string

// exported describes the registry that the program serves, with the collectors that it adds.
// A scrape would not do: it shows a series only while its subject exists.
var exported = sync.OnceValue(func() catalog {
	metrics.NewCounters(ctrlmetrics.Registry)
	ctrlmetrics.Registry.MustRegister(metrics.Versions{}, metrics.Resources{})
	descs := make(chan *prometheus.Desc)
	go func() {
		defer close(descs)
		if registry, ok := ctrlmetrics.Registry.(prometheus.Collector); ok {
			registry.Describe(descs)
		}
	}()
	// A Desc shows its fields only as text.
	fields := regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{(.*)\}\}`)
	c := catalog{"up": nil}
	for desc := range descs {
		match := fields.FindStringSubmatch(desc.String())
		c[match[1]] = words.FindAllString(match[2], -1)
	}
	return c
})

// These find the names in a query. Its grammar is left to promtool.
var (
	words     = regexp.MustCompile(`\b[A-Za-z_]\w*`)
	quoted    = regexp.MustCompile(`"[^"]*"`)
	grouping  = regexp.MustCompile(`\b(by|without|on|ignoring|group_left|group_right) \(([^)]*)\)`)
	operators = regexp.MustCompile(`\w+ *\(|\b(and|or|unless|bool|offset)\b`)
	selector  = regexp.MustCompile(`\b([A-Za-z_]\w*)(\{[^}]*\})?`)
	reference = regexp.MustCompile(`\$labels\.(\w+)|\{\{(\w+)\}\}`)
)

func (c catalog) labelsOf(metric string) ([]string, bool) {
	own, ok := c[metric]
	for suffix, more := range map[string][]string{"_bucket": {"le"}, "_sum": nil, "_count": nil} {
		if base, cut := strings.CutSuffix(metric, suffix); cut && !ok {
			own, ok = c[base]
			own = slices.Concat(own, more)
		}
	}
	return slices.Concat(own, []string{"job", "instance"}), ok
}

// unknownIn returns the metrics and labels that a query names and cannot have.
func (c catalog) unknownIn(q query) []string {
	var unknown, available []string
	expect := func(known, names []string) {
		unknown = append(unknown, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" || slices.Contains(known, name) })...)
	}
	expr := quoted.ReplaceAllString(q.expr, "")
	selectors := operators.ReplaceAllString(grouping.ReplaceAllString(expr, ""), " ")
	for _, match := range selector.FindAllStringSubmatch(selectors, -1) {
		labels, ok := c.labelsOf(match[1])
		if !ok {
			unknown = append(unknown, match[1])
		}
		expect(labels, words.FindAllString(match[2], -1))
		available = append(available, labels...)
	}
	var grouped []string
	for _, match := range grouping.FindAllStringSubmatch(expr, -1) {
		labels := words.FindAllString(match[2], -1)
		expect(available, labels)
		if match[1] == "by" {
			grouped = append(grouped, labels...)
		}
	}
	if grouped != nil {
		available = grouped
	}
	for _, match := range reference.FindAllStringSubmatch(q.text, -1) {
		expect(available, match[1:])
	}
	return unknown
}

func TestWrongNamesInAQueryAreFound(t *testing.T) {
	for wrong, q := range map[string]query{
		"neaptide_pods": {expr: `sum(rate(neaptide_pods{job="x"}[5m])) > 0.1`},
		"neaptide_gone": {expr: `up or neaptide_gone`},
		"phase":         {expr: `neaptide_version_answered{phase!~"a|b"}`},
		"le":            {expr: `sum by (le) (neaptide_wake_delay_seconds_count)`},
		"build_id":      {expr: `max by (scaled_object) (neaptide_version_answered)`, text: "{{ $labels.build_id }}"},
		"pod":           {expr: `up`, text: "{{pod}}"},
	} {
		assert.Equal(t, []string{wrong}, exported().unknownIn(q), q.expr)
	}
}
