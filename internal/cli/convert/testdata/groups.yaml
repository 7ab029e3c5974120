# Worker groups under KEDA's temporal scaler and under Neaptide's, with a ClusterConnection.
apiVersion: temporal.io/v1alpha1
kind: ClusterConnection
metadata: {name: shared}
spec:
  hostPort: temporal:7233
  tls: {caCertSecretRef: {name: ca}}
---
apiVersion: temporal.io/v1alpha1
kind: WorkerDeployment
metadata: {name: media, namespace: studio}
spec:
  deploymentLabels: {tier: batch}
  workerOptions:
    connectionRef: {objectRef: {apiGroup: temporal.io, kind: ClusterConnection, name: shared}}
    temporalNamespace: studio
  rollout: {strategy: Manual}
  sunset: {scaledownDelay: 0s, deleteDelay: 1h}
  workerGroups:
    - name: flows
      deployment:
        strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
        template: {spec: {containers: [{name: worker, image: example.com/media:v2}]}}
    - name: render
      deployment:
        strategy: {type: Recreate}
        template: {spec: {containers: [{name: worker, image: example.com/media-gpu:v2}]}}
---
apiVersion: temporal.io/v1alpha1
kind: WorkerResourceTemplate
metadata: {name: flows, namespace: studio}
spec:
  temporalWorkerDeploymentRef: {name: media}
  workerGroup: flows
  versionStatuses: [Current, Ramping]
  template:
    apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    spec:
      scaleTargetRef: {}
      minReplicaCount: 1
      cooldownPeriod: 0
      fallback: {failureThreshold: 3, replicas: 2}
      triggers:
        - type: temporal
          metadata: {endpoint: "temporal:7233", namespace: "", workerDeploymentName: "", taskQueue: flows, targetQueueSize: "20", queueTypes: workflow}
        - type: cron
          metadata: {timezone: UTC, start: 0 8 * * *, end: 0 18 * * *, desiredReplicas: "4"}
        - type: prometheus
          metadata: {query: 'slots{build="{{temporal_worker_build_id}}"}'}
---
apiVersion: temporal.io/v1alpha1
kind: WorkerResourceTemplate
metadata: {name: render, namespace: studio}
spec:
  workerDeploymentRef: {name: media}
  workerGroup: render
  template:
    apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    spec:
      scaleTargetRef: {}
      idleReplicaCount: 0
      minReplicaCount: 4
      maxReplicaCount: 16
      triggers:
        - type: external-push
          metadata:
            scalerAddress: neaptide.keda:9090
            connection: shared
            workerDeploymentNameFromEnv: TEMPORAL_DEPLOYMENT_NAME
            workerDeploymentBuildIdFromEnv: TEMPORAL_WORKER_BUILD_ID
            taskQueue: render, thumbnails
            minCount: "4"
            allowPacking: "true"
---
apiVersion: temporal.io/v1alpha1
kind: WorkerResourceTemplate
metadata: {name: stray, namespace: studio}
spec:
  workerDeploymentRef: {name: elsewhere}
  template: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1}}
