apiVersion: neaptide.dev/v1alpha1
kind: WorkerConnection
metadata:
  name: temporal
spec:
  address: temporal-frontend.temporal:7233
---
apiVersion: neaptide.dev/v1alpha1
kind: WorkerRollout
metadata:
  name: greeter
spec:
  temporal: {connection: temporal}
  sidecar: {enabled: true}
  # An old build keeps its copy when the generated Secret is pruned.
  config: {frozenSecrets: [database]}
  template:
    spec:
      containers:
        - name: worker
          image: example.com/greeter
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: database}
