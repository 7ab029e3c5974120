# The scaler under temporal-worker-controller, which goes on doing the rollouts.
# Every version of the WorkerDeployment "orders" can then sleep, and no target is stranded.
apiVersion: neaptide.dev/v1alpha1
kind: WorkerConnection
metadata:
  name: orders-temporal
spec: # The address and Secrets of the worker's own Connection.
  address: temporal-frontend.temporal:7233
---
apiVersion: temporal.io/v1alpha1
kind: WorkerResourceTemplate
metadata:
  name: orders-scaler
spec:
  workerDeploymentRef:
    name: orders
  template:
    apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    spec:
      scaleTargetRef: {} # The controller fills this in.
      minReplicaCount: 0
      maxReplicaCount: 10
      triggers:
        - type: external-push
          metadata:
            scalerAddress: neaptide.keda:9090
            connection: orders-temporal
            # The controller gives each pod these variables.
            namespaceFromEnv: TEMPORAL_NAMESPACE
            workerDeploymentNameFromEnv: TEMPORAL_DEPLOYMENT_NAME
            workerDeploymentBuildIdFromEnv: TEMPORAL_WORKER_BUILD_ID
