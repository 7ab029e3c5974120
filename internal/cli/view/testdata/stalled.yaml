metadata: {namespace: shop, name: orders}
status:
  conditions:
    - type: Ready
      status: "False"
      reason: WorkflowsFailing
      message: Build v3-0b718f85 failed 19 of 60 workflows, against 0 of 58 on Current. Apply a new build, or annotate the WorkerRollout with neaptide.dev/retry=v3-0b718f85
    - {type: Stalled, status: "True", reason: WorkflowsFailing, message: The same}
  awaitedControls:
    - {condition: Ready, control: neaptide.dev/retry, because: "Build v3-0b718f85 failed 19 of 60 workflows, against 0 of 58 on Current"}
  targetBuildID: v3-0b718f85
  currentBuildID: by-hand
  versions:
    - {buildID: v3-0b718f85, status: Draining, pools: [{name: default, replicas: 1, readyReplicas: 1, reason: Cooldown}]}
    - {buildID: by-hand, status: Current, message: Not run by this rollout}
