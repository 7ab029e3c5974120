# The least that runs a worker: it sleeps at zero, and each new image is promoted as soon as it can serve.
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
  name: orders
spec:
  temporal:
    connection: temporal
  template:
    spec:
      containers:
        - name: worker
          image: example.com/orders-worker:v1
