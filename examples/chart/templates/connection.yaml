apiVersion: neaptide.dev/v1alpha1
kind: WorkerConnection
metadata:
  name: {{ .Release.Name }}
spec:
  address: {{ quote .Values.temporal.address }}
  {{- with .Values.temporal.apiKeySecret }}
  apiKeySecretRef: {name: {{ quote . }}, key: api-key}
  {{- end }}
