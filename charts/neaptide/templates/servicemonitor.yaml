{{- $monitor := .Values.prometheus.serviceMonitor }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "neaptide.metadata" (dict "root" . "namespace" $monitor.namespace "labels" $monitor.additionalLabels) | nindent 2 }}
spec:
  namespaceSelector:
    matchNames: [{{ quote .Release.Namespace }}]
  selector:
    matchLabels: {{- include "neaptide.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      {{- range $field, $value := pick $monitor "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
