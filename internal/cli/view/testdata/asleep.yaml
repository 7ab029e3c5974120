metadata: {namespace: shop, name: orders}
status:
  conditions: [{type: Ready, status: "True", reason: Live, message: Build v2-10ba54b4 is Current}]
  targetBuildID: v2-10ba54b4
  currentBuildID: v2-10ba54b4
  versions:
    - {buildID: v2-10ba54b4, status: Current, pools: [{name: default, reason: Asleep}]}
    - {buildID: v1-77c1e02a, status: Drained, awakeUntil: "2026-03-01T12:09:00Z", pools: [{name: default, replicas: 1, readyReplicas: 1, reason: WakeRequest}]}
    - {buildID: v0-c8cb, status: Drained, deleteAfter: "2026-03-02T09:00:00Z", pools: [{name: default, reason: Asleep}]}
