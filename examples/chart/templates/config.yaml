# Neaptide copies this for each build, so it needs no checksum in the pod's annotations.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  {{- range $name, $value := .Values.config }}
  {{ quote $name }}: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
  {{- end }}
