package packaging

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const (
	root       = "../.."
	chart      = root + "/charts/neaptide"
	alertsFile = chart + "/files/prometheus/alerts.yaml"
)

type ruleFile struct {
	Groups []ruleGroup `json:"groups"`
}

type ruleGroup struct {
	Name  string `json:"name"`
	Rules []rule `json:"rules"`
}

type rule struct {
	Alert       string            `json:"alert"`
	Expr        string            `json:"expr"`
	For         string            `json:"for,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func (f ruleFile) rules() []rule {
	var all []rule
	for _, group := range f.Groups {
		all = append(all, group.Rules...)
	}
	return all
}

// query is an expression, with the text that refers to the labels of its result.
type query struct{ source, expr, text string }

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.FromSlash(path))
	require.NoError(t, err)
	return string(data)
}

func alerts(t *testing.T) []rule {
	t.Helper()
	var file ruleFile
	require.NoError(t, yaml.UnmarshalStrict([]byte(read(t, alertsFile)), &file))
	require.NotEmpty(t, file.rules())
	return file.rules()
}

func dashboardQueries(t *testing.T) []query {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, chart+"/files/grafana/dashboard.json")), &dashboard))
	var queries []query
	for _, v := range dashboard.Templating.List {
		if arguments, ok := strings.CutPrefix(v.Query, "label_values("); ok {
			last := strings.LastIndex(arguments, ", ")
			queries = append(queries, query{"variable " + v.Name, arguments[:last], "{{" + strings.Trim(arguments[last:], ", )") + "}}"})
		}
	}
	for _, panel := range dashboard.Panels {
		require.Equal(t, panel.Type == "row", len(panel.Targets) == 0, "panel %q", panel.Title)
		for _, target := range panel.Targets {
			queries = append(queries, query{"panel " + panel.Title, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"), target.LegendFormat})
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

func TestQueriesNameOnlyWhatTheProgramExports(t *testing.T) {
	queries := dashboardQueries(t)
	for _, alert := range alerts(t) {
		queries = append(queries, query{alert.Alert, alert.Expr, alert.Annotations["summary"] + alert.Annotations["runbook"]})
	}
	for _, q := range queries {
		assert.Empty(t, exported().unknownIn(q), "%s: %s", q.source, q.expr)
	}
}

func TestEveryAlertIsFitToPage(t *testing.T) {
	cases, manual := read(t, "testdata/alerts_test.yaml"), read(t, root+"/docs/monitoring.md")
	for _, alert := range alerts(t) {
		assert.NotEmpty(t, alert.For, alert.Alert)
		assert.Contains(t, []string{"warning", "critical"}, alert.Labels["severity"], alert.Alert)
		assert.NotEmpty(t, alert.Annotations["summary"], alert.Alert)
		assert.NotEmpty(t, alert.Annotations["runbook"], alert.Alert)
		assert.Contains(t, alert.Expr, `job="neaptide"`, "the chart replaces this matcher to keep %s to one release", alert.Alert)
		assert.True(t, strings.Contains(cases, `alertname="`+alert.Alert+`"`), "%s has no rule test", alert.Alert)
		assert.True(t, strings.Contains(manual, "`"+alert.Alert+"`"), "docs/monitoring.md lacks %s", alert.Alert)
	}
}

func TestEveryMetricIsInTheManual(t *testing.T) {
	manual := read(t, root+"/docs/monitoring.md")
	for name := range exported() {
		if strings.HasPrefix(name, "neaptide_") {
			assert.True(t, strings.Contains(manual, "`"+name+"`"), "docs/monitoring.md lacks %s", name)
		}
	}
}
