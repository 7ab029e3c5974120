metadata: {namespace: shop, name: orders}
status:
  conditions:
    - {type: Ready, status: "False", reason: PodsRefused, message: &refused "Build v2-10ba54b4 has work that cannot run. Kubernetes refuses the pods of Deployment orders-v2: exceeded quota"}
    - {type: Degraded, status: "True", reason: PodsRefused, message: *refused}
  targetBuildID: v2-10ba54b4
  currentBuildID: v2-10ba54b4
  versions:
    - buildID: v2-10ba54b4
      status: Current
      degraded: {reason: PodsRefused, message: *refused}
      pools: [{name: default, replicas: 1, reason: Work, leftOutTriggers: ["scaling.triggers[0] (cron) is left out of ScaledObject orders-v2: no timezone"]}]
    - buildID: v1-77c1e02a
      status: Draining
      degraded: {reason: ScalingPaused, message: Build v1-77c1e02a has work that cannot run. ScaledObject orders-v1 is paused at 0 pods}
      pools: [{name: default, reason: Paused}]
