apiVersion: neaptide.dev/v1alpha1
kind: WorkerRollout
metadata:
  name: {{ .Release.Name }}
  annotations:
    kubernetes.io/change-cause: Helm revision {{ .Release.Revision }}
spec:
  temporal:
    connection: {{ .Release.Name }}
    namespace: {{ quote .Values.temporal.namespace }}
  taskQueues: {{ toJson .Values.taskQueues }}
  sidecar: {{ toJson .Values.sidecar }}
  scaling: {{ toJson .Values.scaling }}
  rollout: {{ toJson .Values.rollout }}
  # Any change to the template makes a new build, so it has no label with the chart's version.
  template:
    spec:
      containers:
        - name: worker
          image: "{{ .Values.image.repository }}:{{ required "Set image.tag to the build's tag" .Values.image.tag }}"
          envFrom:
            - configMapRef: {name: {{ .Release.Name }}}
          resources: {{ toJson .Values.resources }}
