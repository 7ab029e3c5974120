{{/* What the program may do in a namespace that it serves. docs/security.md gives the reason for each rule. */}}
{{- define "neaptide.rules" -}}
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
- apiGroups: [temporal.io]
  resources: [workerdeployments, temporalworkerdeployments]
  verbs: [get]
- apiGroups: [keda.sh]
  resources: [scaledjobs]
  verbs: [get]
- apiGroups: [apps]
  resources: [statefulsets/scale]
  verbs: [get]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, patch]
{{- if .Values.scalerOnly }}
- apiGroups: [neaptide.dev]
  resources: [workerconnections]
  verbs: [get]
- apiGroups: [keda.sh]
  resources: [scaledobjects]
  verbs: [get, list, patch]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get]
{{- else }}
- apiGroups: [neaptide.dev]
  resources: [workerrollouts, workerconnections]
  verbs: [get, list, watch, patch]
- apiGroups: [neaptide.dev]
  resources: [workerrollouts/status, workerconnections/status]
  verbs: [patch]
- apiGroups: [keda.sh]
  resources: [scaledobjects]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [list, create, patch, delete]
- apiGroups: [apps]
  resources: [replicasets]
  verbs: [list, patch]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, create, patch, delete]
{{- if .Values.rbac.copySecrets }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create, patch, delete]
{{- end }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
{{- end }}
{{- end -}}

{{/* A role and its binding to the program. Takes "rules" as text, and what neaptide.metadata takes. */}}
{{- define "neaptide.grant" -}}
{{- $kind := empty .clusterScoped | ternary "Role" "ClusterRole" -}}
{{- $metadata := include "neaptide.metadata" . -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- $metadata | nindent 2 }}
rules: {{- .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ (fromYaml $metadata).name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "neaptide.serviceAccountName" .root | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end -}}

{{- define "neaptide.leaderRules" -}}
{{- /* RBAC cannot limit a create by name. */ -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "neaptide.fullname" . | quote }}]
  verbs: [get, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end -}}
