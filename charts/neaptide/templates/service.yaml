{{- /* Not headless: KEDA then stays with one replica, whose samples and history are the ones that count. */ -}}
apiVersion: v1
kind: Service
metadata: {{- include "neaptide.metadata" (dict "root" . "labels" .Values.service.labels "annotations" .Values.service.annotations) | nindent 2 }}
spec:
  type: ClusterIP
  selector: {{- include "neaptide.selectorLabels" . | nindent 4 }}
  ports:
    - name: grpc
      port: {{ int .Values.service.grpcPort }}
      targetPort: grpc
      appProtocol: {{ empty .Values.tls.secretName | ternary "grpc" "tls" }}
    - name: http
      port: {{ int .Values.service.httpPort }}
      targetPort: http
      appProtocol: http
