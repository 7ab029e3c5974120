# docs/install.md explains how these values work together.

nameOverride: ""
fullnameOverride: ""
clusterDomain: cluster.local

global:
  image:
    # If set, it takes the place of image.registry.
    registry: ""

image:
  # Goes in front of the repository.
  registry: ""
  # From a checkout, push an image with "make push" and name it here.
  repository: neaptide
  # Empty means the chart's appVersion.
  tag: ""
  # A digest, such as sha256:..., takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# For new builds that enable spec.sidecar. A build keeps what it began with.
sidecar:
  # A whole reference, such as registry.example.com/neaptide:1.0. Empty means Neaptide's own image.
  image: ""
  # Empty means image.pullPolicy.
  imagePullPolicy: ""
  # Secrets in each worker's own namespace. Null means the names in imagePullSecrets, and [] means none.
  imagePullSecrets: null

# Every replica answers KEDA, and one runs the rollout loop. They share the limits under "temporal".
replicaCount: 2

crds:
  # Install and upgrade the CRDs with the release. They outlast an uninstall.
  install: true

# The namespaces to serve. Empty means all. Otherwise Neaptide gets a Role in each, and no ClusterRole.
watchNamespaces: []
# Run the scaler without the rollout loop, and with no right to create or delete anything.
scalerOnly: false
# The HOST:PORT that goes into ScaledObjects. Empty means the Service's.
advertise: ""
# The pause between two reads of a backlog, from 100ms to 20s.
sampleInterval: 5s

# Calls a second to each Temporal namespace, by all replicas together. Null means the program's default.
temporal:
  deploymentReads: null
  queueReads: null
  visibilityCalls: null
  writes: null

# The Temporal addresses that may be dialled, such as "*.tmprl.cloud:7233". Empty means all.
allowedEndpoints: []
# The most connections to Temporal, and the most triggers, for each replica. Null means the program's default.
maxEndpoints: null
maxTriggers: null

# Neaptide's own credentials for Temporal, each bound to one address.
credentials: []
#  - name: cloud                # What a WorkerConnection gives as spec.controller.installed.
#    address: orders.a1b2c.tmprl.cloud:7233
#    secretName: temporal-cloud # In the release's namespace, with any of api-key, tls.crt, tls.key and ca.crt.
#    namespaces: [orders]       # The Kubernetes namespaces that may use it, or ["*"].
#    serverName: ""

# TLS on the gRPC port.
tls:
  # A Secret in the release's namespace, with tls.crt and tls.key. It turns TLS on.
  secretName: ""
  # Demand a client certificate, signed by the ca.crt in that Secret.
  clientAuth: false
  # A Secret in KEDA's namespace, with the ca.crt that KEDA should trust and, for
  # clientAuth, KEDA's tls.crt and tls.key. The chart makes a ClusterTriggerAuthentication of it.
  kedaSecretName: ""

keda:
  # Where KEDA's operator runs, and the labels of its pods. The NetworkPolicy admits these to gRPC.
  namespace: keda
  podLabels:
    app: keda-operator

logging:
  # debug, info, warn or error.
  level: info
  # json or text.
  format: json

rbac:
  create: true
  # Add WorkerRollouts and WorkerConnections to the cluster's view, edit and admin roles.
  aggregateToDefaultRoles: true
  # Let the rollout loop write Secrets. Only spec.config.frozenSecrets needs that.
  copySecrets: true

serviceAccount:
  create: true
  # Empty means the release's full name.
  name: ""
  annotations: {}

service:
  grpcPort: 9090
  httpPort: 8080
  annotations: {}
  labels: {}

networkPolicy:
  enabled: true
  # Peers that may reach gRPC beside KEDA.
  extraGRPCFrom: []
  # Peers that may reach the metrics. Empty means all.
  metricsFrom: []
  # Rules for outgoing traffic. Empty means no limit. Otherwise allow DNS, the API server and Temporal.
  egress: []

prometheus:
  # These two need the Prometheus Operator's CRDs. An empty namespace means the release's.
  serviceMonitor:
    enabled: false
    namespace: ""
    additionalLabels: {}
    interval: 30s
    scrapeTimeout: ""
    relabelings: []
    metricRelabelings: []
  prometheusRules:
    enabled: false
    namespace: ""
    additionalLabels: {}
    # Labels for every alert of files/prometheus/alerts.yaml, such as the team to page.
    alertLabels: {}
    # Names of alerts to leave out.
    disabled: []
    # Rules of your own.
    alerts: []

grafana:
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    namespace: ""
    labels:
      grafana_dashboard: "1"
    annotations: {}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
  # If set, it takes the place of maxUnavailable.
  minAvailable: null

# GOMEMLIMIT is nine tenths of the memory limit, unless "env" sets it.
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

# These two meet the restricted Pod Security profile. The image's user is 65532.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

livenessProbe:
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  periodSeconds: 3
  timeoutSeconds: 3
  failureThreshold: 3

# How long a stopping pod goes on serving, so that the Service drops it before KEDA reconnects.
preStopSleepSeconds: 5
terminationGracePeriodSeconds: 30
revisionHistoryLimit: 10
upgradeStrategy:
  type: RollingUpdate
  rollingUpdate:
    maxSurge: 1
    maxUnavailable: 0

priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# A constraint without a labelSelector gets that of Neaptide's pods.
topologySpreadConstraints:
  - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
dnsConfig: {}

# Added to every object but the CRDs.
additionalLabels: {}
additionalAnnotations: {}
podLabels: {}
podAnnotations: {}

env: []
# More arguments, each as --flag=value. They come last, so they win over a flag that takes one value.
extraArgs: []
extraVolumes: []
extraVolumeMounts: []
# More objects for the release. Each is rendered as a template.
extraObjects: []
