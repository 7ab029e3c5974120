rollout:
  metadata: {namespace: shop, name: orders}
  status:
    conditions: [{type: Ready, status: "True", reason: Live, message: Build v2-10ba54b4 is Current}]
    targetBuildID: v2-10ba54b4
    currentBuildID: v2-10ba54b4
    versions:
      - {buildID: v2-10ba54b4, status: Current, pools: [{name: default, deployment: orders-v2, replicas: 7, readyReplicas: 7, reason: Work}]}
scaledObject:
  metadata:
    namespace: shop
    name: orders-v2
    annotations:
      neaptide.dev/rollout: orders
      neaptide.dev/cooldown: 5m0s
      neaptide.dev/answer: >-
        {"pods": 12, "reason": "Backlog", "message": "waiting tasks: 60, at 5 a pod", "waiting": [{"taskQueue": "jobs", "type": "activity", "tasks": 60}],
        "at": "2026-03-01T11:59:48Z", "since": "2026-03-01T11:57:00Z"}
  spec:
    idleReplicaCount: 0
    minReplicaCount: 7
    maxReplicaCount: 7
    triggers: [{type: external-push, metadata: {connection: temporal, taskQueue: jobs}}]
  status: {hpaName: keda-hpa-orders-v2, conditions: [{type: Ready, status: "True"}, {type: Active, status: "True"}]}
deployment: {metadata: {name: orders-v2}, spec: {replicas: 7}, status: {readyReplicas: 7}}
hpa:
  status:
    desiredReplicas: 7
    conditions:
      - {type: AbleToScale, status: "True", reason: ReadyForNewScale, message: recommended size matches current size}
      - {type: ScalingLimited, status: "True", reason: TooManyReplicas, message: the desired replica count is more than the maximum replica count}
