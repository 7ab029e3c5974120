# Workers under KEDA's temporal scaler: one in plain text, and one with mutual TLS.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: thumbnails
spec:
  scaleTargetRef:
    name: thumbnails
  pollingInterval: 5
  cooldownPeriod: 10 # Short, as the pods start at once.
  maxReplicaCount: 5
  triggers:
    - type: temporal
      metadata:
        endpoint: temporal-frontend.temporal:7233
        namespace: default
        taskQueue: thumbnails
        targetQueueSize: "2"
    # Warm for the morning.
    - type: cron
      metadata:
        timezone: UTC
        start: 0 8 * * *
        end: 0 9 * * *
        desiredReplicas: "1"
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: billing-temporal, namespace: billing}
spec:
  secretTargetRef:
    - {parameter: cert, name: client, key: tls.crt}
    - {parameter: key, name: client, key: tls.key}
    - {parameter: ca, name: authority, key: ca.crt}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: invoices, namespace: billing}
spec:
  scaleTargetRef: {name: invoices}
  fallback: {failureThreshold: 3, replicas: 2}
  triggers:
    - type: temporal
      name: backlog
      metricType: Value
      authenticationRef: {name: billing-temporal}
      metadata:
        endpoint: dns:///billing.example.com:7233
        namespace: billing
        taskQueue: invoices,eu
        queueTypes: workflow,activity
        enableTLS: "true"
        unsafeSsl: "false"
        tlsServerName: temporal.example.com
