{{- if .Values.rbac.create }}
{{- $rules := include "neaptide.rules" . }}
{{- range .Values.watchNamespaces }}
{{ include "neaptide.grant" (dict "root" $ "rules" $rules "namespace" .) }}
{{- else }}
{{ include "neaptide.grant" (dict "root" $ "rules" $rules "clusterScoped" true) }}
{{- end }}
{{- if not .Values.scalerOnly }}
{{ include "neaptide.grant" (dict "root" . "rules" (include "neaptide.leaderRules" .) "suffix" "leader") }}
{{- end }}
{{- end }}
