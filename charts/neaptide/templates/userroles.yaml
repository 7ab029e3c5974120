{{- if and .Values.rbac.create .Values.rbac.aggregateToDefaultRoles }}
{{- /* Kubernetes passes the rules of view on to edit, and those of edit on to admin. */}}
{{- range $role, $verbs := dict "view" (list "get" "list" "watch") "edit" (list "get" "list" "watch" "create" "update" "patch" "delete" "deletecollection") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{- $labels := dict (print "rbac.authorization.k8s.io/aggregate-to-" $role) "true" }}
metadata: {{- include "neaptide.metadata" (dict "root" $ "suffix" $role "clusterScoped" true "labels" $labels) | nindent 2 }}
rules:
  - apiGroups: [neaptide.dev]
    resources: [workerrollouts, workerconnections]
    verbs: {{ toJson $verbs }}
{{- end }}
{{- end }}
