{{- $dashboard := .Values.grafana.dashboard }}
{{- if $dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "neaptide.metadata" (merge (dict "root" . "suffix" "dashboard") (pick $dashboard "namespace" "labels" "annotations")) | nindent 2 }}
data:
  neaptide.json: |
    {{- .Files.Get "files/grafana/dashboard.json" | nindent 4 }}
{{- end }}
