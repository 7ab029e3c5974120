{{- with .Values.tls.kedaSecretName }}
apiVersion: keda.sh/v1alpha1
kind: ClusterTriggerAuthentication
metadata: {{- include "neaptide.metadata" (dict "root" $ "clusterScoped" true) | nindent 2 }}
spec:
  secretTargetRef:
    - {parameter: caCert, name: {{ quote . }}, key: ca.crt}
    {{- if $.Values.tls.clientAuth }}
    - {parameter: tlsClientCert, name: {{ quote . }}, key: tls.crt}
    - {parameter: tlsClientKey, name: {{ quote . }}, key: tls.key}
    {{- end }}
{{- end }}
