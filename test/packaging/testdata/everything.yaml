# Values that take as many of the chart's branches as one release can.
global: {image: {registry: mirror.example.com}}
image: {registry: registry.example.com, repository: platform/neaptide, tag: "1.2.3"}
imagePullSecrets: [{name: pull}]
clusterDomain: corp.example
replicaCount: 3
sampleInterval: 500ms
temporal: {deploymentReads: 10, queueReads: 20, visibilityCalls: 2.5, writes: 1}
allowedEndpoints: ["127.0.0.1:*", "localhost:7233"]
maxEndpoints: 50
maxTriggers: 2000000
credentials:
  - {name: cloud, address: "localhost:7233", secretName: cloud, namespaces: [orders, mail], serverName: temporal.example.com}
  - {name: shared, address: "127.0.0.1:7233", secretName: shared, namespaces: ["*"]}
tls: {secretName: neaptide-tls, clientAuth: true, kedaSecretName: neaptide-client}
keda: {namespace: autoscaling}
logging: {level: debug, format: text}
serviceAccount: {annotations: {example.com/role: neaptide}}
service: {grpcPort: 443, httpPort: 80, labels: {tier: platform}, annotations: {example.com/owner: platform}}
networkPolicy:
  extraGRPCFrom: [{podSelector: {matchLabels: {app: debug}}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  egress: [{ports: [{port: 7233}]}]
prometheus:
  serviceMonitor: {enabled: true, scrapeTimeout: 10s, additionalLabels: {release: monitoring}}
  prometheusRules:
    enabled: true
    alertLabels: {team: platform}
    disabled: [NeaptideBacklogOld]
    alerts: [{alert: Own, expr: "vector(0) > 1"}]
grafana: {dashboard: {enabled: true, annotations: {grafana_folder: Temporal}}}
podDisruptionBudget: {minAvailable: 50%}
upgradeStrategy: {type: Recreate}
priorityClassName: system-cluster-critical
tolerations: [{key: dedicated, operator: Exists}]
affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {}}]}}
dnsConfig: {options: [{name: ndots, value: "2"}]}
additionalLabels: {team: platform, app.kubernetes.io/name: other}
additionalAnnotations: {example.com/owner: everyone}
podLabels: {sidecar: "false", app.kubernetes.io/instance: other}
podAnnotations: {example.com/scrape: "true"}
env: [{name: TZ, value: UTC}]
extraArgs: [--log-level=info]
extraVolumes: [{name: scratch, emptyDir: {}}]
extraVolumeMounts: [{name: scratch, mountPath: /scratch}]
extraObjects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-extra", namespace: "{{ .Release.Namespace }}"}}
