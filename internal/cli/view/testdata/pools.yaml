metadata: {namespace: studio, name: media}
status:
  conditions:
    - type: Ready
      status: "False"
      reason: WaitingForPollers
      message: Build v2-5d8f11aa has no live poller on task queue "render". If a queue is retired, list it in spec.ignoredTaskQueues
    - {type: RoutingHeld, status: "True", reason: ManagedElsewhere, message: '"on-call" holds the manager identity in Temporal. To hand the routing back, unset that identity or annotate the WorkerRollout with neaptide.dev/reclaim=true'}
  awaitedControls:
    - {condition: RoutingHeld, control: neaptide.dev/reclaim, because: '"on-call" holds the manager identity in Temporal'}
  targetBuildID: v2-5d8f11aa
  currentBuildID: v1-9e0c44b1
  versions:
    - buildID: v2-5d8f11aa
      status: Inactive
      pools:
        - {name: flows, replicas: 1, readyReplicas: 1, reason: RolloutTarget}
        - {name: render, replicas: 4, readyReplicas: 3, reason: RolloutTarget}
    - buildID: v1-9e0c44b1
      status: Current
      pools:
        - {name: flows, replicas: 1, readyReplicas: 1, reason: NoHeartbeats}
        - {name: render, reason: Asleep}
