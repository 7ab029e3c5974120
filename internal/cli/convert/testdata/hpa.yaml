# A worker with an HPA and a disruption budget, as a chart renders it.
---
# Source: orders/templates/account.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: orders # Kept as it is.
  namespace: shop
---
# Source: orders/templates/disabled.yaml
---
apiVersion: temporal.io/v1alpha1
kind: Connection
metadata: {name: cloud, namespace: shop}
spec:
  hostPort: dns:///shop.example.com:7233
  mutualTLSSecretRef: {name: client}
  tls: {serverName: temporal.example.com}
---
apiVersion: temporal.io/v1alpha1
kind: WorkerDeployment
metadata:
  name: orders
  namespace: shop
  labels: {team: payments}
spec:
  minReadySeconds: 5
  drainingDeployment: {replicas: 1}
  workerOptions:
    connectionRef: {name: cloud}
    temporalNamespace: shop.a1b2c
  rollout:
    strategy: Progressive
    steps:
      - {rampPercentage: 10, pauseDuration: 5m}
      - {rampPercentage: 50, pauseDuration: 10m}
    gate:
      workflowType: Smoke
      input: {orders: 3}
  sunset: {scaledownDelay: 30m, deleteDelay: 2h}
  template:
    spec:
      serviceAccountName: orders
      containers:
        - name: worker
          image: example.com/orders:v7
          resources: {requests: {cpu: 250m}}
      volumes: [{name: scratch, emptyDir: {}}]
---
apiVersion: temporal.io/v1alpha1
kind: WorkerResourceTemplate
metadata: {name: orders-hpa, namespace: shop}
spec:
  workerDeploymentRef: {name: orders}
  template:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec:
      scaleTargetRef: {}
      minReplicas: 2
      maxReplicas: 30
      behavior:
        scaleUp: {stabilizationWindowSeconds: 30}
        scaleDown: {stabilizationWindowSeconds: 600}
      metrics:
        - type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
        - type: External
          external: {metric: {name: backlog}, target: {type: AverageValue, averageValue: "5"}}
---
apiVersion: temporal.io/v1alpha1
kind: WorkerResourceTemplate
metadata: {name: orders-budget, namespace: shop}
spec:
  workerDeploymentRef: {name: orders}
  template:
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    spec:
      selector: {matchLabels: {}}
      maxUnavailable: 1
---
apiVersion: temporal.io/v1alpha1
kind: WorkerResourceTemplate
metadata: {name: orders-monitor, namespace: shop}
spec:
  workerDeploymentRef: {name: orders}
  template: {apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, spec: {}}
