{{- /* Rules that span several values. In the schema, their messages would not say what to change. */ -}}
{{- $tls := .Values.tls }}
{{- if and (or $tls.clientAuth $tls.kedaSecretName) (not $tls.secretName) }}
  {{- fail "tls.clientAuth and tls.kedaSecretName need tls.secretName, the Secret with the gRPC port's certificate" }}
{{- end }}
{{- if and $tls.clientAuth (not $tls.kedaSecretName) (not .Values.scalerOnly) }}
  {{- fail "tls.clientAuth needs tls.kedaSecretName, or KEDA would have no certificate to show" }}
{{- end }}
{{- $names := list }}
{{- range .Values.credentials }}
  {{- if has .name $names }}
    {{- fail (printf "credentials: the name %q is used twice" .name) }}
  {{- end }}
  {{- $names = append $names .name }}
{{- end }}
{{- if ge (int .Values.preStopSleepSeconds) (int .Values.terminationGracePeriodSeconds) }}
  {{- fail "preStopSleepSeconds must be below terminationGracePeriodSeconds, or the program is killed before it can end its streams" }}
{{- end }}
