# The scaler alone, for a Deployment that something else rolls out: a gang of 3, or no pods.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: orders-v2
spec:
  scaleTargetRef: {name: orders-v2}
  idleReplicaCount: 0
  minReplicaCount: 3
  maxReplicaCount: 30
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: # Follow the scaler's count exactly. It has a scale-down window of its own.
        scaleUp:
          tolerance: "0"
          policies: [{type: Pods, value: 1000, periodSeconds: 1}]
        scaleDown:
          tolerance: "0"
          stabilizationWindowSeconds: 0
  triggers:
    - type: external-push
      metadata:
        scalerAddress: neaptide.keda:9090
        endpoint: temporal-frontend.temporal:7233
        namespace: default
        workerDeploymentName: default/orders
        workerDeploymentBuildId: v2
        minCount: "3"
