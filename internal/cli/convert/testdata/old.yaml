# The kinds before 1.7, as kubectl get writes them.
apiVersion: v1
kind: List
items:
  - apiVersion: temporal.io/v1alpha1
    kind: TemporalConnection
    metadata: {name: temporal, uid: "1", finalizers: [temporal.io/migration-guard]}
    spec:
      hostPort: temporal:7233
      apiKeySecretRef: {name: temporal, key: api-key}
    status: {}
  - apiVersion: temporal.io/v1alpha1
    kind: TemporalWorkerDeployment
    metadata:
      name: mail
      resourceVersion: "42"
      annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}", owner: post}
    spec:
      replicas: 3
      progressDeadlineSeconds: 600
      workerOptions:
        connectionRef: {name: temporal}
        temporalNamespace: default
        unsafeCustomBuildID: "2026.1"
      rollout: {strategy: AllAtOnce}
      sunset: {}
      template:
        spec:
          containers: [{name: worker, image: example.com/mail:v1}]
    status:
      targetVersion: {buildID: "2026.1", status: Current}
