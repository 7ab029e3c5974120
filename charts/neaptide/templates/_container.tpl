{{/* The program's arguments, one a line. */}}
{{- define "neaptide.args" -}}
serve
--listen=:9090
--http=:8080
--replicas={{ max 1 (int .Values.replicaCount) }}
--sample-interval={{ .Values.sampleInterval }}
--log-level={{ .Values.logging.level }}
--log-format={{ .Values.logging.format }}
{{- if .Values.scalerOnly }}
--scaler-only=true
{{- else }}
--advertise={{ include "neaptide.scalerAddress" . }}
--leader-elect=true
--leader-elect-namespace={{ .Release.Namespace }}
--leader-elect-name={{ include "neaptide.fullname" . }}
{{- $sidecar := .Values.sidecar | default dict }}
--sidecar-image={{ $sidecar.image | default (include "neaptide.image" .) }}
--sidecar-image-pull-policy={{ $sidecar.imagePullPolicy | default .Values.image.pullPolicy }}
{{- range kindIs "slice" $sidecar.imagePullSecrets | ternary $sidecar.imagePullSecrets .Values.imagePullSecrets }}
--sidecar-image-pull-secrets={{ .name }}
{{- end }}
{{- end }}
{{- with .Values.watchNamespaces }}
--watch-namespaces={{ join "," . }}
{{- end }}
{{- with .Values.allowedEndpoints }}
--allowed-endpoints={{ join "," . }}
{{- end }}
{{- range $key, $limit := .Values.temporal }}
{{- with $limit }}
--temporal-{{ kebabcase $key }}={{ . }}
{{- end }}
{{- end }}
{{- with .Values.maxEndpoints }}
--max-endpoints={{ int . }}
{{- end }}
{{- with .Values.maxTriggers }}
--max-triggers={{ int . }}
{{- end }}
{{- if .Values.tls.secretName }}
--tls-cert-file=/etc/neaptide/tls/tls.crt
--tls-key-file=/etc/neaptide/tls/tls.key
{{- end }}
{{- if .Values.tls.clientAuth }}
--tls-client-ca-file=/etc/neaptide/tls/ca.crt
{{- end }}
{{- if .Values.tls.kedaSecretName }}
--trigger-authentication={{ include "neaptide.fullname" . }}
{{- end }}
{{- range .Values.credentials }}
--credentials=name={{ .name }},address={{ .address }},dir=/etc/neaptide/credentials/{{ .name }}
{{- range .namespaces }},namespace={{ . }}{{ end }}
{{- with .serverName }},serverName={{ . }}{{ end }}
{{- end }}
{{- end -}}

{{/*
The container's environment. GOMEMLIMIT makes the collector work harder before the
kernel would kill the pod, and leaves a tenth of the limit to memory that Go does not count.
*/}}
{{- define "neaptide.env" -}}
{{- $env := .Values.env -}}
{{- $names := list -}}
{{- range $env }}{{ $names = append $names .name }}{{ end -}}
{{- $limit := dig "limits" "memory" "" (.Values.resources | default dict) | default "" | toString -}}
{{- $unit := regexFind "[A-Za-z]*$" $limit -}}
{{- $bytesPer := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- if and $limit (hasKey $bytesPer $unit) (not (has "GOMEMLIMIT" $names)) -}}
{{- $bytes := mulf (trimSuffix $unit $limit) (get $bytesPer $unit) 0.9 | int64 -}}
{{- $env = prepend $env (dict "name" "GOMEMLIMIT" "value" (printf "%dMiB" (div $bytes 1048576))) -}}
{{- end -}}
{{- toYaml $env -}}
{{- end -}}
