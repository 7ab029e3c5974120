metadata: {namespace: shop, name: orders}
status:
  conditions:
    - {type: Ready, status: "False", reason: Ramping, message: "Build v3-0b718f85 has 25% of new workflows, in step 2 of 3. It is no worse than Current"}
  targetBuildID: v3-0b718f85
  currentBuildID: v2-10ba54b4
  rampingBuildID: v3-0b718f85
  rampPercentage: 25
  step: {number: 2, of: 3, endsAt: "2026-03-01T12:03:10Z", analysis: Healthy}
  versions:
    - {buildID: v3-0b718f85, status: Ramping, pools: [{name: default, replicas: 2, readyReplicas: 2, reason: CapacityForTraffic}]}
    - {buildID: v2-10ba54b4, status: Current, pools: [{name: default, replicas: 6, readyReplicas: 6, reason: Work}]}
    - {buildID: v1-77c1e02a, status: Draining, message: Waiting for Temporal to report it drained, pools: [{name: default, reason: Asleep}]}
