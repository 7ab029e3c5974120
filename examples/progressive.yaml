# Two pools under one build, with a gate, a ramp and automatic rollback, against Temporal Cloud.
apiVersion: neaptide.dev/v1alpha1
kind: WorkerConnection
metadata:
  name: cloud
spec:
  address: media.example.com:7233
  apiKeySecretRef: {name: temporal-api-key, key: key}
---
apiVersion: neaptide.dev/v1alpha1
kind: WorkerRollout
metadata:
  name: media
spec:
  temporal: {connection: cloud, namespace: media.account}
  pools:
    - name: workflows
      taskQueues: [media]
      template:
        spec:
          containers:
            - {name: worker, image: example.com/media-worker:v1, args: [--queues=media]}
    - name: gpu
      taskQueues: [transcode]
      scaling: {minCount: 4, maxReplicas: 16, cooldown: 10m}
      template:
        spec:
          containers:
            - {name: worker, image: example.com/media-worker:v1, args: [--queues=transcode]}
  rollout:
    strategy: Progressive
    steps:
      - {rampPercentage: 10, pauseDuration: 5m}
      - {rampPercentage: 50} # waits for a promote
    gate: {workflowType: Smoke, taskQueue: media, input: {level: quick}}
  sunset: {deleteDelay: 24h, keep: 2}
