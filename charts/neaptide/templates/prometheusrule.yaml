{{- $settings := .Values.prometheus.prometheusRules }}
{{- if $settings.enabled }}
{{- /* A ServiceMonitor's job has the name of the Service. */}}
{{- $thisRelease := printf "job=%q, namespace=%q" (include "neaptide.fullname" .) .Release.Namespace }}
{{- $file := .Files.Get "files/prometheus/alerts.yaml" | replace `job="neaptide"` $thisRelease | fromYaml }}
{{- $groups := list }}
{{- $unknown := $settings.disabled }}
{{- range $group := $file.groups }}
  {{- $rules := list }}
  {{- range $rule := $group.rules }}
    {{- $unknown = without $unknown $rule.alert }}
    {{- if not (has $rule.alert $settings.disabled) }}
      {{- $rules = append $rules (set $rule "labels" (merge (dict) $settings.alertLabels $rule.labels)) }}
    {{- end }}
  {{- end }}
  {{- if and $rules (not (and $.Values.scalerOnly (eq $group.name "neaptide-rollouts"))) }}
    {{- $groups = append $groups (set $group "rules" $rules) }}
  {{- end }}
{{- end }}
{{- with $unknown }}
  {{- fail (printf "prometheus.prometheusRules.disabled: there is no alert %s" (join ", " .)) }}
{{- end }}
{{- with $settings.alerts }}
  {{- $groups = append $groups (dict "name" "neaptide-extra" "rules" .) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "neaptide.metadata" (dict "root" . "namespace" $settings.namespace "labels" $settings.additionalLabels) | nindent 2 }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
