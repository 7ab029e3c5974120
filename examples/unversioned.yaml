# An unversioned worker, in any SDK. Beside KEDA's own temporal trigger, only the two marked lines differ.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: previews
spec:
  scaleTargetRef: {name: previews}
  maxReplicaCount: 10
  triggers:
    - type: external-push # In place of temporal.
      metadata:
        scalerAddress: neaptide.keda:9090 # New.
        endpoint: temporal-frontend.temporal:7233
        namespace: default
        taskQueue: previews
        targetQueueSize: "5"
