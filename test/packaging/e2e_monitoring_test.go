//go:build e2e

package packaging

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func checkRules(t *testing.T, file ruleFile) {
	t.Helper()
	text, err := yaml.Marshal(file)
	require.NoError(t, err)
	run(t, "promtool", "check", "rules", writeTemp(t, "rules.yaml", string(text)))
}

func renderedRules(t *testing.T, m manifest, name string) ruleFile {
	t.Helper()
	return get[struct {
		Spec ruleFile `json:"spec"`
	}](t, m, "PrometheusRule/system/"+name).Spec
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	run(t, "promtool", "test", "rules", "testdata/alerts_test.yaml")
}

func TestDashboardQueriesParse(t *testing.T) {
	group := ruleGroup{Name: "dashboard"}
	for i, q := range dashboardQueries(t) {
		group.Rules = append(group.Rules, rule{Alert: fmt.Sprint("Query", i), Expr: q.expr})
	}
	checkRules(t, ruleFile{Groups: []ruleGroup{group}})
}

func TestRenderedAlertsWatchOnlyTheirRelease(t *testing.T) {
	m := renderRelease(t, "blue", read(t, everything))
	require.Contains(t, m, "Service/system/blue-neaptide", "the job is named after it")
	require.Contains(t, m, "ServiceMonitor/system/blue-neaptide")
	file := renderedRules(t, m, "blue-neaptide")
	checkRules(t, file)

	rules := file.rules()
	require.Len(t, rules, len(alerts(t)), "one is disabled, and one added")
	assert.Equal(t, "Own", rules[len(rules)-1].Alert)
	for _, r := range rules[:len(rules)-1] {
		assert.NotEqual(t, "NeaptideBacklogOld", r.Alert)
		assert.Equal(t, strings.Count(r.Expr, "{"), strings.Count(r.Expr, `{job="blue-neaptide", namespace="system"`), r.Expr)
		assert.Equal(t, "platform", r.Labels["team"])
		assert.NotEmpty(t, r.Labels["severity"])
	}
}

func TestScalerOnlyHasNoAlertsAboutRollouts(t *testing.T) {
	groups := renderedRules(t, render(t, "{scalerOnly: true, prometheus: {prometheusRules: {enabled: true}}}"), "neaptide").Groups
	require.Len(t, groups, 1)
	assert.Equal(t, "neaptide-scaler", groups[0].Name)
}

func TestDashboardReachesGrafanaUnchanged(t *testing.T) {
	configMap := get[corev1.ConfigMap](t, render(t, "grafana: {dashboard: {enabled: true}}"), "ConfigMap/system/neaptide-dashboard")
	assert.Equal(t, "1", configMap.Labels["grafana_dashboard"])
	assert.JSONEq(t, read(t, chart+"/files/grafana/dashboard.json"), configMap.Data["neaptide.json"])
}
