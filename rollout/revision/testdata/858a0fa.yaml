---
apiVersion: neaptide.dev/v1alpha1
kind: WorkerConnection
metadata:
  creationTimestamp: "2026-12-30T00:33:32Z"
  finalizers:
  - neaptide.dev/finalizer
  generation: 1
  name: old
  namespace: upgrade-1
  resourceVersion: "339"
  uid: 46ce346e-09dd-4246-9aeb-746c6a28edaf
spec:
  address: 127.0.0.1:26921
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:33:32Z"
    message: Temporal answers at 127.0.0.1:26921
    observedGeneration: 1
    reason: Connected
    status: "True"
    type: Ready
  observedGeneration: 1
  server:
    version: 1.31.0
    workerHeartbeats: true
---
apiVersion: neaptide.dev/v1alpha1
kind: WorkerConnection
metadata:
  creationTimestamp: "2026-12-30T00:33:31Z"
  generation: 1
  name: orders-temporal
  namespace: upgrade-1
  resourceVersion: "313"
  uid: 93dc7ef4-a7e6-433b-a057-6fd895113c6f
spec:
  address: 127.0.0.1:26921
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:33:31Z"
    message: Temporal answers at 127.0.0.1:26921
    observedGeneration: 1
    reason: Connected
    status: "True"
    type: Ready
  observedGeneration: 1
  server:
    version: 1.31.0
---
apiVersion: neaptide.dev/v1alpha1
kind: WorkerRollout
metadata:
  creationTimestamp: "2026-12-30T00:33:32Z"
  finalizers:
  - neaptide.dev/finalizer
  generation: 4
  name: orders
  namespace: upgrade-1
  resourceVersion: "672"
  uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
spec:
  deletionPolicy: Drain
  deploymentLabels:
    team: payments
  podReplacement:
    disruptionBudget:
      maxUnavailable: 1
    maxSurge: 25%
    maxUnavailable: 25%
  rollout:
    analysis:
      disabled: true
      lostPollersTimeout: 1m
      maxFailureIncrease: 10
      minSample: 20
      minStuckWorkflows: 3
    gate:
      encoding: json/plain
      timeout: 5m
      workflowType: Smoke
    minCapacityPercent: 100
    progressDeadline: 10m
    rollbackWindow: 1h
    steps:
    - rampPercentage: 25
    - pauseDuration: 5s
      rampPercentage: 50
    strategy: Progressive
  scaling:
    cooldown: 9s
    maxReplicas: 10
    minCount: 1
    minReplicas: 1
    scaleDownWindow: 2m
    targetBacklogAge: 10s
    targetQueueSize: 5
    targetSlotUtilization: 80
  sunset:
    deleteDelay: 25h0m0s
    scaledownDelay: 0s
  template:
    metadata: {}
    spec:
      containers:
      - args:
        - --heartbeat=1s
        image: example.com/worker:v4
        name: worker
        resources: {}
  temporal:
    connection: old
    namespace: upgrade-1
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:33:57Z"
    message: Build v4-5cfe06dd has 25% of new workflows, in step 1 of 2. Analysis
      is off. To go on, annotate the WorkerRollout with neaptide.dev/promote=v4-5cfe06dd
    observedGeneration: 4
    reason: WaitingForPromotion
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-30T00:33:57Z"
    message: Build v4-5cfe06dd has 25% of new workflows, in step 1 of 2. Analysis
      is off. To go on, annotate the WorkerRollout with neaptide.dev/promote=v4-5cfe06dd
    observedGeneration: 4
    reason: WaitingForPromotion
    status: "True"
    type: Reconciling
  currentBuildID: v3-1f0b563d
  managerIdentity: neaptide/upgrade-1/orders/58985f37-1036-461d-a0e6-1b9e70c59512
  observedGeneration: 4
  rampPercentage: 25
  rampingBuildID: v4-5cfe06dd
  step:
    analysis: Disabled
    number: 1
    of: 2
  targetBuildID: v4-5cfe06dd
  versions:
  - buildID: v4-5cfe06dd
    pools:
    - deployment: orders-v4-5cfe06dd-dc4ad7f6
      name: default
      readyReplicas: 1
      reason: Work
      replicas: 1
    status: Ramping
  - buildID: v3-1f0b563d
    pools:
    - deployment: orders-v3-1f0b563d-038803b0
      name: default
      readyReplicas: 1
      reason: Floor
      replicas: 1
    status: Current
  - buildID: v2-0b718f85
    message: Waiting for Temporal to report it drained
    pools:
    - deployment: orders-v2-0b718f85-97cf6a2c
      name: default
      readyReplicas: 0
      reason: Asleep
      replicas: 0
    status: Draining
  - awakeUntil: "2026-12-30T01:33:37Z"
    buildID: v1
    pools:
    - deployment: orders-v1
      name: default
      readyReplicas: 1
      reason: WakeRequest
      replicas: 1
    status: Draining
---
apiVersion: apps/v1
data:
  buildID: v2-0b718f85
  deploymentName: upgrade-1/orders
  format: 1
  pools:
  - name: default
    podReplacement:
      disruptionBudget:
        maxUnavailable: 1
      maxSurge: 25%
      maxUnavailable: 25%
    scaling:
      cooldown: 9s
      maxReplicas: 10
      minCount: 1
      minReplicas: 1
      scaleDownWindow: 2m0s
      targetBacklogAge: 10s
      targetQueueSize: 5
      targetSlotUtilization: 80
    template:
      metadata: {}
      spec:
        containers:
        - args:
          - --heartbeat=1s
          image: example.com/worker:v2
          name: worker
          resources: {}
  temporalNamespace: upgrade-1
kind: ControllerRevision
metadata:
  annotations:
    neaptide.dev/build-id: v2-0b718f85
    neaptide.dev/progress: '{"attempt":{"startedAt":"2026-12-30T00:33:38.893774256Z"},"custody":{"routing":"\"v2-0b718f85\"
      \"\" 0"},"served":true,"replacedAt":"2026-12-30T00:33:53.669907057Z"}'
    neaptide.dev/rollout: orders
  creationTimestamp: "2026-12-30T00:33:38Z"
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v2-0b718f85
    neaptide.dev/rollout: orders
  name: orders-24d6febad3
  namespace: upgrade-1
  resourceVersion: "522"
  uid: 834841b7-655e-44b9-ade0-251cae7fa034
revision: 2
---
apiVersion: apps/v1
data:
  buildID: v1
  deploymentName: upgrade-1/orders
  format: 1
  pools:
  - name: default
    podReplacement:
      maxSurge: 25%
      maxUnavailable: 25%
    scaling:
      cooldown: 5m0s
      maxReplicas: 10
      minCount: 1
      minReplicas: 1
      scaleDownWindow: 2m0s
      targetBacklogAge: 10s
      targetQueueSize: 5
      targetSlotUtilization: 80
    template:
      metadata: {}
      spec:
        containers:
        - args:
          - --heartbeat=1s
          image: example.com/worker:v1
          name: worker
          ports:
          - containerPort: 80
            protocol: TCP
          resources: {}
  temporalNamespace: upgrade-1
kind: ControllerRevision
metadata:
  annotations:
    neaptide.dev/build-id: v1
    neaptide.dev/progress: '{"attempt":{"startedAt":"2026-12-30T00:33:31Z"},"custody":{"routing":"\"v1\"
      \"\" 0"},"served":true,"replacedAt":"2026-12-30T00:33:42.752845582Z","awakeUntil":"2026-12-30T01:33:37.842698115Z"}'
    neaptide.dev/rollout: orders
  creationTimestamp: "2026-12-30T00:33:32Z"
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v1
    neaptide.dev/rollout: orders
  name: orders-6c730281b7
  namespace: upgrade-1
  resourceVersion: "446"
  uid: 9585fad8-959c-4f00-a95d-be7884587f9a
revision: 1
---
apiVersion: apps/v1
data:
  buildID: v3-1f0b563d
  deploymentName: upgrade-1/orders
  format: 1
  pools:
  - name: default
    podReplacement:
      disruptionBudget:
        maxUnavailable: 1
      maxSurge: 25%
      maxUnavailable: 25%
    scaling:
      cooldown: 9s
      maxReplicas: 10
      minCount: 1
      minReplicas: 1
      scaleDownWindow: 2m0s
      targetBacklogAge: 10s
      targetQueueSize: 5
      targetSlotUtilization: 80
    template:
      metadata: {}
      spec:
        containers:
        - args:
          - --heartbeat=1s
          image: example.com/worker:v3
          name: worker
          resources: {}
  temporalNamespace: upgrade-1
kind: ControllerRevision
metadata:
  annotations:
    neaptide.dev/build-id: v3-1f0b563d
    neaptide.dev/progress: '{"attempt":{"startedAt":"2026-12-30T00:33:45.880850631Z"},"custody":{"routing":"\"v3-1f0b563d\"
      \"\" 0"},"served":true,"isCurrent":true}'
    neaptide.dev/rollout: orders
  creationTimestamp: "2026-12-30T00:33:45Z"
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v3-1f0b563d
    neaptide.dev/rollout: orders
  name: orders-a525ae15fa
  namespace: upgrade-1
  resourceVersion: "521"
  uid: 4023907b-ddf2-44f3-b62b-ebfed01f4bcc
revision: 3
---
apiVersion: apps/v1
data:
  buildID: v4-5cfe06dd
  deploymentName: upgrade-1/orders
  format: 1
  pools:
  - name: default
    podReplacement:
      disruptionBudget:
        maxUnavailable: 1
      maxSurge: 25%
      maxUnavailable: 25%
    scaling:
      cooldown: 9s
      maxReplicas: 10
      minCount: 1
      minReplicas: 1
      scaleDownWindow: 2m0s
      targetBacklogAge: 10s
      targetQueueSize: 5
      targetSlotUtilization: 80
    template:
      metadata: {}
      spec:
        containers:
        - args:
          - --heartbeat=1s
          image: example.com/worker:v4
          name: worker
          resources: {}
  temporalNamespace: upgrade-1
kind: ControllerRevision
metadata:
  annotations:
    neaptide.dev/build-id: v4-5cfe06dd
    neaptide.dev/progress: '{"attempt":{"startedAt":"2026-12-30T00:33:56.691988057Z","stepPercent":25,"stepStartedAt":"2026-12-30T00:34:06.676992875Z","gatedPercent":25},"custody":{"routing":"\"v3-1f0b563d\"
      \"v4-5cfe06dd\" 25"},"served":true}'
    neaptide.dev/rollout: orders
  creationTimestamp: "2026-12-30T00:33:56Z"
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v4-5cfe06dd
    neaptide.dev/rollout: orders
  name: orders-d476e25f08
  namespace: upgrade-1
  resourceVersion: "611"
  uid: db9f9334-8f8b-43eb-a487-53b99b9957d5
revision: 4
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "1"
    neaptide.dev/adopted: "true"
    neaptide.dev/build-id: v1
    neaptide.dev/rollout: orders
    neaptide.dev/template-hash: 88350bb0bbaa2e9b
    neaptide.dev/user-labels: team
  creationTimestamp: "2026-12-30T00:33:31Z"
  generation: 4
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v1
    neaptide.dev/pool: default
    neaptide.dev/rollout: orders
    team: payments
    temporal.io/build-id: v1
    temporal.io/deployment-name: orders
  name: orders-v1
  namespace: upgrade-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: ControllerRevision
    name: orders-6c730281b7
    uid: 9585fad8-959c-4f00-a95d-be7884587f9a
  - apiVersion: neaptide.dev/v1alpha1
    controller: true
    kind: WorkerRollout
    name: orders
    uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
  resourceVersion: "414"
  uid: d4273a66-927e-4dc3-8f56-04d87e0b3ff1
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      temporal.io/build-id: v1
      temporal.io/deployment-name: orders
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        temporal.io/build-id: v1
        temporal.io/deployment-name: orders
    spec:
      containers:
      - args:
        - --heartbeat=1s
        env:
        - name: TEMPORAL_ADDRESS
          value: 127.0.0.1:26921
        - name: TEMPORAL_NAMESPACE
          value: upgrade-1
        - name: TEMPORAL_DEPLOYMENT_NAME
          value: upgrade-1/orders
        - name: TEMPORAL_WORKER_BUILD_ID
          value: v1
        image: example.com/worker:v1
        imagePullPolicy: IfNotPresent
        name: worker
        ports:
        - containerPort: 80
          protocol: TCP
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: "2026-12-30T00:33:31Z"
    lastUpdateTime: "2026-12-30T00:33:31Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-30T00:33:31Z"
    lastUpdateTime: "2026-12-30T00:33:31Z"
    message: ReplicaSet "orders-v1-5ff8cff57d" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 4
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "1"
    neaptide.dev/build-id: v2-0b718f85
    neaptide.dev/rollout: orders
    neaptide.dev/template-hash: b350a35406ae3a0d
    neaptide.dev/user-labels: team
  creationTimestamp: "2026-12-30T00:33:38Z"
  generation: 2
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v2-0b718f85
    neaptide.dev/pool: default
    neaptide.dev/rollout: orders
    team: payments
  name: orders-v2-0b718f85-97cf6a2c
  namespace: upgrade-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: ControllerRevision
    name: orders-24d6febad3
    uid: 834841b7-655e-44b9-ade0-251cae7fa034
  - apiVersion: neaptide.dev/v1alpha1
    controller: true
    kind: WorkerRollout
    name: orders
    uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
  resourceVersion: "664"
  uid: 9b7b254c-cca1-4832-aeb3-107e399f6bb1
spec:
  progressDeadlineSeconds: 600
  replicas: 0
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      neaptide.dev/build-id: v2-0b718f85
      neaptide.dev/pool: default
      neaptide.dev/rollout: orders
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        neaptide.dev/build-id: v2-0b718f85
        neaptide.dev/pool: default
        neaptide.dev/rollout: orders
    spec:
      containers:
      - args:
        - --heartbeat=1s
        env:
        - name: TEMPORAL_ADDRESS
          value: 127.0.0.1:26921
        - name: TEMPORAL_NAMESPACE
          value: upgrade-1
        - name: TEMPORAL_DEPLOYMENT_NAME
          value: upgrade-1/orders
        - name: TEMPORAL_WORKER_BUILD_ID
          value: v2-0b718f85
        image: example.com/worker:v2
        imagePullPolicy: IfNotPresent
        name: worker
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:33:39Z"
    lastUpdateTime: "2026-12-30T00:33:39Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-30T00:33:38Z"
    lastUpdateTime: "2026-12-30T00:33:39Z"
    message: ReplicaSet "orders-v2-0b718f85-97cf6a2c-75b6fc57cf" has successfully
      progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "1"
    neaptide.dev/build-id: v3-1f0b563d
    neaptide.dev/rollout: orders
    neaptide.dev/template-hash: d224613193476d60
    neaptide.dev/user-labels: team
  creationTimestamp: "2026-12-30T00:33:46Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v3-1f0b563d
    neaptide.dev/pool: default
    neaptide.dev/rollout: orders
    team: payments
  name: orders-v3-1f0b563d-038803b0
  namespace: upgrade-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: ControllerRevision
    name: orders-a525ae15fa
    uid: 4023907b-ddf2-44f3-b62b-ebfed01f4bcc
  - apiVersion: neaptide.dev/v1alpha1
    controller: true
    kind: WorkerRollout
    name: orders
    uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
  resourceVersion: "487"
  uid: 9c2ac940-41fe-45d5-b996-07acd3cf3362
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      neaptide.dev/build-id: v3-1f0b563d
      neaptide.dev/pool: default
      neaptide.dev/rollout: orders
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        neaptide.dev/build-id: v3-1f0b563d
        neaptide.dev/pool: default
        neaptide.dev/rollout: orders
    spec:
      containers:
      - args:
        - --heartbeat=1s
        env:
        - name: TEMPORAL_ADDRESS
          value: 127.0.0.1:26921
        - name: TEMPORAL_NAMESPACE
          value: upgrade-1
        - name: TEMPORAL_DEPLOYMENT_NAME
          value: upgrade-1/orders
        - name: TEMPORAL_WORKER_BUILD_ID
          value: v3-1f0b563d
        image: example.com/worker:v3
        imagePullPolicy: IfNotPresent
        name: worker
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: "2026-12-30T00:33:46Z"
    lastUpdateTime: "2026-12-30T00:33:46Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-30T00:33:46Z"
    lastUpdateTime: "2026-12-30T00:33:46Z"
    message: ReplicaSet "orders-v3-1f0b563d-038803b0-6648b497b" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "1"
    neaptide.dev/build-id: v4-5cfe06dd
    neaptide.dev/rollout: orders
    neaptide.dev/template-hash: c7513b1084b691f0
    neaptide.dev/user-labels: team
  creationTimestamp: "2026-12-30T00:33:57Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v4-5cfe06dd
    neaptide.dev/pool: default
    neaptide.dev/rollout: orders
    team: payments
  name: orders-v4-5cfe06dd-dc4ad7f6
  namespace: upgrade-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: ControllerRevision
    name: orders-d476e25f08
    uid: db9f9334-8f8b-43eb-a487-53b99b9957d5
  - apiVersion: neaptide.dev/v1alpha1
    controller: true
    kind: WorkerRollout
    name: orders
    uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
  resourceVersion: "565"
  uid: dff87bf3-89eb-4dc0-937b-0a7a5ae73869
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      neaptide.dev/build-id: v4-5cfe06dd
      neaptide.dev/pool: default
      neaptide.dev/rollout: orders
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        neaptide.dev/build-id: v4-5cfe06dd
        neaptide.dev/pool: default
        neaptide.dev/rollout: orders
    spec:
      containers:
      - args:
        - --heartbeat=1s
        env:
        - name: TEMPORAL_ADDRESS
          value: 127.0.0.1:26921
        - name: TEMPORAL_NAMESPACE
          value: upgrade-1
        - name: TEMPORAL_DEPLOYMENT_NAME
          value: upgrade-1/orders
        - name: TEMPORAL_WORKER_BUILD_ID
          value: v4-5cfe06dd
        image: example.com/worker:v4
        imagePullPolicy: IfNotPresent
        name: worker
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: "2026-12-30T00:33:58Z"
    lastUpdateTime: "2026-12-30T00:33:58Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-30T00:33:57Z"
    lastUpdateTime: "2026-12-30T00:33:58Z"
    message: ReplicaSet "orders-v4-5cfe06dd-dc4ad7f6-57b5f5d757" has successfully
      progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  annotations:
    neaptide.dev/build-id: v1
    neaptide.dev/rollout: orders
    neaptide.dev/user-labels: team
  creationTimestamp: "2026-12-30T00:33:35Z"
  finalizers:
  - finalizer.keda.sh
  generation: 2
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v1
    neaptide.dev/pool: default
    neaptide.dev/rollout: orders
    scaledobject.keda.sh/name: orders-v1
    team: payments
  name: orders-v1
  namespace: upgrade-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: ControllerRevision
    name: orders-6c730281b7
    uid: 9585fad8-959c-4f00-a95d-be7884587f9a
  - apiVersion: neaptide.dev/v1alpha1
    controller: true
    kind: WorkerRollout
    name: orders
    uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
  resourceVersion: "669"
  uid: dde1593e-5dad-4f02-b095-b31ced9db557
spec:
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          policies:
          - periodSeconds: 1
            type: Pods
            value: 100000
          stabilizationWindowSeconds: 16
          tolerance: "0"
        scaleUp:
          policies:
          - periodSeconds: 1
            type: Pods
            value: 100000
          stabilizationWindowSeconds: 0
          tolerance: "0"
    scalingModifiers: {}
  cooldownPeriod: 31536000
  idleReplicaCount: 0
  initialCooldownPeriod: 31536000
  maxReplicaCount: 10
  minReplicaCount: 1
  pollingInterval: 3
  scaleTargetRef:
    name: orders-v1
  triggers:
  - metadata:
      connection: old
      floor: "1"
      namespace: upgrade-1
      rolloutTarget: never
      scalerAddress: 127.0.0.1:22850
      workerDeploymentBuildId: v1
      workerDeploymentName: upgrade-1/orders
    name: neaptide
    type: external-push
status:
  authenticationsTypes: ""
  conditions:
  - message: ScaledObject is defined correctly and is ready for scaling
    reason: ScaledObjectReady
    status: "True"
    type: Ready
  - message: Scaling is performed because triggers are active
    reason: ScalerActive
    status: "True"
    type: Active
  - message: No fallbacks are active on this scaled object
    reason: NoFallbackFound
    status: "False"
    type: Fallback
  - status: "False"
    type: Paused
  - message: HPA is actively scaling
    reason: HPAActive
    status: "True"
    type: HPAActive
  externalMetricNames:
  - s0-neaptide-pods
  hpaName: keda-hpa-orders-v1
  lastActiveTime: "2026-12-30T00:34:27Z"
  originalReplicaCount: 1
  scaleTargetGVKR:
    group: apps
    kind: Deployment
    resource: deployments
    version: v1
  scaleTargetKind: apps/v1.Deployment
  triggersActivity:
    s0-neaptide-pods:
      isActive: true
  triggersTypes: external-push
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  annotations:
    neaptide.dev/build-id: v2-0b718f85
    neaptide.dev/rollout: orders
    neaptide.dev/user-labels: team
  creationTimestamp: "2026-12-30T00:33:38Z"
  finalizers:
  - finalizer.keda.sh
  generation: 4
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v2-0b718f85
    neaptide.dev/pool: default
    neaptide.dev/rollout: orders
    scaledobject.keda.sh/name: orders-v2-0b718f85-97cf6a2c
    team: payments
  name: orders-v2-0b718f85-97cf6a2c
  namespace: upgrade-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: ControllerRevision
    name: orders-24d6febad3
    uid: 834841b7-655e-44b9-ade0-251cae7fa034
  - apiVersion: neaptide.dev/v1alpha1
    controller: true
    kind: WorkerRollout
    name: orders
    uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
  resourceVersion: "656"
  uid: e53e3d64-c20f-41de-9837-6efa1e3b8205
spec:
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          policies:
          - periodSeconds: 1
            type: Pods
            value: 100000
          stabilizationWindowSeconds: 16
          tolerance: "0"
        scaleUp:
          policies:
          - periodSeconds: 1
            type: Pods
            value: 100000
          stabilizationWindowSeconds: 0
          tolerance: "0"
    scalingModifiers: {}
  cooldownPeriod: 9
  idleReplicaCount: 0
  initialCooldownPeriod: 9
  maxReplicaCount: 10
  minReplicaCount: 1
  pollingInterval: 3
  scaleTargetRef:
    name: orders-v2-0b718f85-97cf6a2c
  triggers:
  - metadata:
      connection: old
      namespace: upgrade-1
      rolloutTarget: never
      scalerAddress: 127.0.0.1:22850
      workerDeploymentBuildId: v2-0b718f85
      workerDeploymentName: upgrade-1/orders
    name: neaptide
    type: external-push
status:
  authenticationsTypes: ""
  conditions:
  - message: ScaledObject is defined correctly and is ready for scaling
    reason: ScaledObjectReady
    status: "True"
    type: Ready
  - message: Scaling is not performed because triggers are not active
    reason: ScalerNotActive
    status: "False"
    type: Active
  - message: No fallbacks are active on this scaled object
    reason: NoFallbackFound
    status: "False"
    type: Fallback
  - status: "False"
    type: Paused
  - message: HPA is actively scaling
    reason: HPAActive
    status: "True"
    type: HPAActive
  externalMetricNames:
  - s0-neaptide-pods
  hpaName: keda-hpa-orders-v2-0b718f85-97cf6a2c
  lastActiveTime: "2026-12-30T00:34:17Z"
  originalReplicaCount: 1
  scaleTargetGVKR:
    group: apps
    kind: Deployment
    resource: deployments
    version: v1
  scaleTargetKind: apps/v1.Deployment
  triggersActivity:
    s0-neaptide-pods:
      isActive: false
  triggersTypes: external-push
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  annotations:
    neaptide.dev/build-id: v3-1f0b563d
    neaptide.dev/rollout: orders
    neaptide.dev/user-labels: team
  creationTimestamp: "2026-12-30T00:33:46Z"
  finalizers:
  - finalizer.keda.sh
  generation: 3
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v3-1f0b563d
    neaptide.dev/pool: default
    neaptide.dev/rollout: orders
    scaledobject.keda.sh/name: orders-v3-1f0b563d-038803b0
    team: payments
  name: orders-v3-1f0b563d-038803b0
  namespace: upgrade-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: ControllerRevision
    name: orders-a525ae15fa
    uid: 4023907b-ddf2-44f3-b62b-ebfed01f4bcc
  - apiVersion: neaptide.dev/v1alpha1
    controller: true
    kind: WorkerRollout
    name: orders
    uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
  resourceVersion: "673"
  uid: cbee6958-35aa-4ef9-98ac-37b4c0d95ebc
spec:
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          policies:
          - periodSeconds: 1
            type: Pods
            value: 100000
          stabilizationWindowSeconds: 16
          tolerance: "0"
        scaleUp:
          policies:
          - periodSeconds: 1
            type: Pods
            value: 100000
          stabilizationWindowSeconds: 0
          tolerance: "0"
    scalingModifiers: {}
  cooldownPeriod: 31536000
  idleReplicaCount: 0
  initialCooldownPeriod: 31536000
  maxReplicaCount: 10
  minReplicaCount: 1
  pollingInterval: 3
  scaleTargetRef:
    name: orders-v3-1f0b563d-038803b0
  triggers:
  - metadata:
      connection: old
      floor: "1"
      namespace: upgrade-1
      rolloutTarget: never
      scalerAddress: 127.0.0.1:22850
      workerDeploymentBuildId: v3-1f0b563d
      workerDeploymentName: upgrade-1/orders
    name: neaptide
    type: external-push
status:
  authenticationsTypes: ""
  conditions:
  - message: ScaledObject is defined correctly and is ready for scaling
    reason: ScaledObjectReady
    status: "True"
    type: Ready
  - message: Scaling is performed because triggers are active
    reason: ScalerActive
    status: "True"
    type: Active
  - message: No fallbacks are active on this scaled object
    reason: NoFallbackFound
    status: "False"
    type: Fallback
  - status: "False"
    type: Paused
  - message: HPA is actively scaling
    reason: HPAActive
    status: "True"
    type: HPAActive
  externalMetricNames:
  - s0-neaptide-pods
  hpaName: keda-hpa-orders-v3-1f0b563d-038803b0
  lastActiveTime: "2026-12-30T00:34:28Z"
  originalReplicaCount: 1
  scaleTargetGVKR:
    group: apps
    kind: Deployment
    resource: deployments
    version: v1
  scaleTargetKind: apps/v1.Deployment
  triggersActivity:
    s0-neaptide-pods:
      isActive: true
  triggersTypes: external-push
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  annotations:
    neaptide.dev/build-id: v4-5cfe06dd
    neaptide.dev/rollout: orders
    neaptide.dev/user-labels: team
  creationTimestamp: "2026-12-30T00:33:57Z"
  finalizers:
  - finalizer.keda.sh
  generation: 1
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v4-5cfe06dd
    neaptide.dev/pool: default
    neaptide.dev/rollout: orders
    scaledobject.keda.sh/name: orders-v4-5cfe06dd-dc4ad7f6
    team: payments
  name: orders-v4-5cfe06dd-dc4ad7f6
  namespace: upgrade-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: ControllerRevision
    name: orders-d476e25f08
    uid: db9f9334-8f8b-43eb-a487-53b99b9957d5
  - apiVersion: neaptide.dev/v1alpha1
    controller: true
    kind: WorkerRollout
    name: orders
    uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
  resourceVersion: "674"
  uid: fcd23f9b-49cd-4d52-a700-5727220cf36b
spec:
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          policies:
          - periodSeconds: 1
            type: Pods
            value: 100000
          stabilizationWindowSeconds: 16
          tolerance: "0"
        scaleUp:
          policies:
          - periodSeconds: 1
            type: Pods
            value: 100000
          stabilizationWindowSeconds: 0
          tolerance: "0"
    scalingModifiers: {}
  cooldownPeriod: 9
  idleReplicaCount: 0
  initialCooldownPeriod: 9
  maxReplicaCount: 10
  minReplicaCount: 1
  pollingInterval: 3
  scaleTargetRef:
    name: orders-v4-5cfe06dd-dc4ad7f6
  triggers:
  - metadata:
      connection: old
      namespace: upgrade-1
      rolloutTarget: always
      scalerAddress: 127.0.0.1:22850
      workerDeploymentBuildId: v4-5cfe06dd
      workerDeploymentName: upgrade-1/orders
    name: neaptide
    type: external-push
status:
  authenticationsTypes: ""
  conditions:
  - message: ScaledObject is defined correctly and is ready for scaling
    reason: ScaledObjectReady
    status: "True"
    type: Ready
  - message: Scaling is performed because triggers are active
    reason: ScalerActive
    status: "True"
    type: Active
  - message: No fallbacks are active on this scaled object
    reason: NoFallbackFound
    status: "False"
    type: Fallback
  - status: "False"
    type: Paused
  - message: HPA is actively scaling
    reason: HPAActive
    status: "True"
    type: HPAActive
  externalMetricNames:
  - s0-neaptide-pods
  hpaName: keda-hpa-orders-v4-5cfe06dd-dc4ad7f6
  lastActiveTime: "2026-12-30T00:34:28Z"
  originalReplicaCount: 1
  scaleTargetGVKR:
    group: apps
    kind: Deployment
    resource: deployments
    version: v1
  scaleTargetKind: apps/v1.Deployment
  triggersActivity:
    s0-neaptide-pods:
      isActive: true
  triggersTypes: external-push
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  annotations:
    neaptide.dev/build-id: v1
    neaptide.dev/rollout: orders
    neaptide.dev/user-labels: team
  creationTimestamp: "2026-12-30T00:33:39Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v1
    neaptide.dev/pool: default
    neaptide.dev/rollout: orders
    team: payments
  name: orders-v1
  namespace: upgrade-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: ControllerRevision
    name: orders-6c730281b7
    uid: 9585fad8-959c-4f00-a95d-be7884587f9a
  - apiVersion: neaptide.dev/v1alpha1
    controller: true
    kind: WorkerRollout
    name: orders
    uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
  resourceVersion: "417"
  uid: ee59a86f-49ef-4003-a93d-ebd713229743
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      temporal.io/build-id: v1
      temporal.io/deployment-name: orders
  unhealthyPodEvictionPolicy: AlwaysAllow
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:33:39Z"
    message: ""
    observedGeneration: 1
    reason: SufficientPods
    status: "True"
    type: DisruptionAllowed
  currentHealthy: 1
  desiredHealthy: 0
  disruptionsAllowed: 1
  expectedPods: 1
  observedGeneration: 1
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  annotations:
    neaptide.dev/build-id: v2-0b718f85
    neaptide.dev/rollout: orders
    neaptide.dev/user-labels: team
  creationTimestamp: "2026-12-30T00:33:38Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v2-0b718f85
    neaptide.dev/pool: default
    neaptide.dev/rollout: orders
    team: payments
  name: orders-v2-0b718f85-97cf6a2c
  namespace: upgrade-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: ControllerRevision
    name: orders-24d6febad3
    uid: 834841b7-655e-44b9-ade0-251cae7fa034
  - apiVersion: neaptide.dev/v1alpha1
    controller: true
    kind: WorkerRollout
    name: orders
    uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
  resourceVersion: "660"
  uid: b305bc98-6350-47e8-b384-d9024b52172f
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      neaptide.dev/build-id: v2-0b718f85
      neaptide.dev/pool: default
      neaptide.dev/rollout: orders
  unhealthyPodEvictionPolicy: AlwaysAllow
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:34:26Z"
    message: ""
    observedGeneration: 1
    reason: InsufficientPods
    status: "False"
    type: DisruptionAllowed
  currentHealthy: 0
  desiredHealthy: 0
  disruptionsAllowed: 0
  expectedPods: 0
  observedGeneration: 1
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  annotations:
    neaptide.dev/build-id: v3-1f0b563d
    neaptide.dev/rollout: orders
    neaptide.dev/user-labels: team
  creationTimestamp: "2026-12-30T00:33:46Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v3-1f0b563d
    neaptide.dev/pool: default
    neaptide.dev/rollout: orders
    team: payments
  name: orders-v3-1f0b563d-038803b0
  namespace: upgrade-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: ControllerRevision
    name: orders-a525ae15fa
    uid: 4023907b-ddf2-44f3-b62b-ebfed01f4bcc
  - apiVersion: neaptide.dev/v1alpha1
    controller: true
    kind: WorkerRollout
    name: orders
    uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
  resourceVersion: "485"
  uid: f99f31ba-99ae-4265-ac32-6ea8c9d471ee
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      neaptide.dev/build-id: v3-1f0b563d
      neaptide.dev/pool: default
      neaptide.dev/rollout: orders
  unhealthyPodEvictionPolicy: AlwaysAllow
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:33:46Z"
    message: ""
    observedGeneration: 1
    reason: SufficientPods
    status: "True"
    type: DisruptionAllowed
  currentHealthy: 1
  desiredHealthy: 0
  disruptionsAllowed: 1
  expectedPods: 1
  observedGeneration: 1
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  annotations:
    neaptide.dev/build-id: v4-5cfe06dd
    neaptide.dev/rollout: orders
    neaptide.dev/user-labels: team
  creationTimestamp: "2026-12-30T00:33:57Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: neaptide
    neaptide.dev/build-id: v4-5cfe06dd
    neaptide.dev/pool: default
    neaptide.dev/rollout: orders
    team: payments
  name: orders-v4-5cfe06dd-dc4ad7f6
  namespace: upgrade-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: ControllerRevision
    name: orders-d476e25f08
    uid: db9f9334-8f8b-43eb-a487-53b99b9957d5
  - apiVersion: neaptide.dev/v1alpha1
    controller: true
    kind: WorkerRollout
    name: orders
    uid: 5e89c5f3-49be-4a98-a933-7e504c0a5855
  resourceVersion: "562"
  uid: 840ccf1c-132a-4e0a-8b3f-b44863b7a1c7
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      neaptide.dev/build-id: v4-5cfe06dd
      neaptide.dev/pool: default
      neaptide.dev/rollout: orders
  unhealthyPodEvictionPolicy: AlwaysAllow
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:33:57Z"
    message: ""
    observedGeneration: 1
    reason: SufficientPods
    status: "True"
    type: DisruptionAllowed
  currentHealthy: 1
  desiredHealthy: 0
  disruptionsAllowed: 1
  expectedPods: 1
  observedGeneration: 1
