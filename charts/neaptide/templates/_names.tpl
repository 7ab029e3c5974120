{{- define "neaptide.name" -}}
{{- .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "neaptide.fullname" -}}
{{- $name := include "neaptide.name" . -}}
{{- $full := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) -}}
{{- .Values.fullnameOverride | default $full | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "neaptide.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "neaptide.fullname" .) -}}
{{- end -}}

{{- define "neaptide.image" -}}
{{- $image := .Values.image -}}
{{- list (dig "image" "registry" "" (.Values.global | default dict) | default $image.registry) $image.repository | compact | join "/" -}}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end -}}
{{- end -}}

{{- define "neaptide.scalerAddress" -}}
{{- .Values.advertise | default (printf "%s.%s.svc.%s:%d" (include "neaptide.fullname" .) .Release.Namespace .Values.clusterDomain (int .Values.service.grpcPort)) -}}
{{- end -}}

{{- define "neaptide.selectorLabels" -}}
app.kubernetes.io/name: {{ include "neaptide.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes "root" and further "labels". No label of the user's can displace one that a selector needs. */}}
{{- define "neaptide.labels" -}}
{{- $root := .root -}}
{{- $standard := dict
  "app.kubernetes.io/version" ($root.Chart.AppVersion | replace "+" "_")
  "app.kubernetes.io/managed-by" $root.Release.Service
  "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_") -}}
{{- merge (include "neaptide.selectorLabels" $root | fromYaml) (.labels | default dict) $root.Values.additionalLabels $standard | toYaml -}}
{{- end -}}

{{/*
An object's metadata. Takes "root", and optionally a "suffix" for the name or a whole "name",
a "namespace" other than the release's or "clusterScoped", and further "labels" and "annotations".
*/}}
{{- define "neaptide.metadata" -}}
name: {{ .name | default (list (include "neaptide.fullname" .root) .suffix | compact | join "-") | quote }}
{{- if not .clusterScoped }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
{{- end }}
labels: {{- include "neaptide.labels" . | nindent 2 }}
{{- with merge (dict) (.annotations | default dict) .root.Values.additionalAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}
