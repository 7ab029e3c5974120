rollout:
  metadata: {namespace: shop, name: orders}
  status:
    conditions: [{type: Ready, status: "True", reason: Live, message: Build v2-10ba54b4 is Current}]
    targetBuildID: v2-10ba54b4
    currentBuildID: v2-10ba54b4
    versions:
      - {buildID: v2-10ba54b4, status: Current}
      - {buildID: v1-77c1e02a, status: Draining, pinnedWorkflows: 3, pools: [{name: default, deployment: orders-v1, replicas: 1, readyReplicas: 1, reason: NoHeartbeats}]}
scaledObject:
  metadata:
    namespace: shop
    name: orders-v1
    annotations:
      neaptide.dev/rollout: orders
      neaptide.dev/cooldown: 5m0s
      neaptide.dev/answer: >-
        {"pods": 1, "reason": "NoHeartbeats", "message": "workers send no heartbeats, so they are kept while they have open workflows (3)",
        "at": "2026-03-01T11:20:00Z", "since": "2026-02-27T09:00:00Z"}
  spec:
    idleReplicaCount: 0
    minReplicaCount: 1
    maxReplicaCount: 10
    triggers: [{type: external-push, metadata: {connection: temporal, taskQueue: jobs}}]
  status: {hpaName: keda-hpa-orders-v1, conditions: [{type: Ready, status: "True"}, {type: Active, status: "True"}]}
deployment: {metadata: {name: orders-v1}, spec: {replicas: 1}, status: {readyReplicas: 1}}
hpa: {status: {desiredReplicas: 1}}
