apiVersion: apps/v1
kind: Deployment
metadata: {{- include "neaptide.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ int .Values.replicaCount }}
  revisionHistoryLimit: {{ int .Values.revisionHistoryLimit }}
  {{- with .Values.upgradeStrategy }}
  strategy: {{- eq (.type | default "") "Recreate" | ternary (pick . "type") . | toYaml | nindent 4 }}
  {{- end }}
  selector:
    matchLabels: {{- include "neaptide.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "neaptide.labels" (dict "root" . "labels" .Values.podLabels) | nindent 8 }}
      {{- with merge (dict) .Values.podAnnotations .Values.additionalAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "neaptide.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      {{- with .Values.podSecurityContext }}
      securityContext: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field, $value := pick .Values "affinity" "dnsConfig" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- $ownPods := dict "labelSelector" (dict "matchLabels" (include "neaptide.selectorLabels" $ | fromYaml)) }}
        {{- range . }}
        - {{- hasKey . "labelSelector" | ternary . (merge (dict) . $ownPods) | toYaml | nindent 10 }}
        {{- end }}
      {{- end }}
      containers:
        - name: neaptide
          image: {{ include "neaptide.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{- concat (include "neaptide.args" . | splitList "\n") .Values.extraArgs | toYaml | nindent 12 }}
          {{- with include "neaptide.env" . | fromYamlArray }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: grpc, containerPort: 9090}
            - {name: http, containerPort: 8080}
          {{- /* The kubelet's gRPC probe cannot speak TLS, so both probes use HTTP. */}}
          livenessProbe: {{- merge (dict "httpGet" (dict "path" "/healthz" "port" "http")) .Values.livenessProbe | toYaml | nindent 12 }}
          readinessProbe: {{- merge (dict "httpGet" (dict "path" "/readyz" "port" "http")) .Values.readinessProbe | toYaml | nindent 12 }}
          {{- with .Values.preStopSleepSeconds }}
          lifecycle:
            preStop:
              sleep:
                seconds: {{ int . }}
          {{- end }}
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.securityContext }}
          securityContext: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- if or .Values.tls.secretName .Values.credentials .Values.extraVolumes .Values.extraVolumeMounts }}
          {{- /* Whole volumes, without subPath, so that a rotated Secret reaches the pod. */}}
          volumeMounts:
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /etc/neaptide/tls, readOnly: true}
            {{- end }}
            {{- range .Values.credentials }}
            - {name: credentials-{{ .name }}, mountPath: /etc/neaptide/credentials/{{ .name }}, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- with .Values.tls.secretName }}
        - name: tls
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- range .Values.credentials }}
        - name: credentials-{{ .name }}
          secret: {secretName: {{ quote .secretName }}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
