# A hand-written Deployment whose pods finish their tasks before they stop. In a WorkerRollout, set spec.sidecar.enabled instead.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: transcodes
spec:
  selector:
    matchLabels: {app: transcodes}
  template:
    metadata:
      labels: {app: transcodes}
    spec:
      terminationGracePeriodSeconds: 3630 # The drain timeout, and 30 s for the worker to exit.
      initContainers:
        - name: neaptide-sidecar
          image: registry.example.com/neaptide:VERSION # The image that the chart runs.
          restartPolicy: Always
          args: [sidecar, "--address=temporal-frontend.temporal:7233", --drain-timeout=1h]
          # Give it no liveness probe. The kubelet would run the hook below, and a drain cannot be undone.
          startupProbe:
            httpGet: {path: /started, port: 17234}
            periodSeconds: 1
            failureThreshold: 120
          lifecycle:
            preStop:
              exec: {command: [/ko-app/neaptide, sidecar, drain]}
          resources:
            requests: {cpu: 10m, memory: 40Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: registry.example.com/transcodes:v1
          env:
            - {name: TEMPORAL_ADDRESS, value: "127.0.0.1:17233"} # With no TLS and no API key.
            - {name: TEMPORAL_NAMESPACE, value: default}
          lifecycle:
            preStop:
              httpGet: {path: /drained, port: 17234}
---
# The scaler knows the sidecar by its heartbeats, so the trigger needs no key for it.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: transcodes
spec:
  scaleTargetRef: {name: transcodes}
  maxReplicaCount: 10
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 0} # Follow the load down at once.
  triggers:
    - type: external-push
      metadata:
        scalerAddress: neaptide.keda:9090
        endpoint: temporal-frontend.temporal:7233
        namespace: default
        taskQueue: transcodes
