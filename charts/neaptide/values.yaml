# docs/install.md explains how these values work together. "make generate" turns the comments into docs/reference/chart.md.

# Takes the place of the chart's name in labels and in the names of objects.
nameOverride: ""
# Takes the place of the whole name of each object.
fullnameOverride: ""
# The cluster's DNS domain, for the address that goes into ScaledObjects.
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
  # Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent
# Secrets in the release's namespace, each as {name: NAME}.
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
# The pause between two reads of a backlog, from 100ms to 20s. It is most of the delay before a wake.
sampleInterval: 5s

# Calls a second to each Temporal namespace, by all replicas together.
temporal:
  # Reads of deployments and versions. Null means 20.
  deploymentReads: null
  # Reads of task queues and single workflows. Null means 200.
  queueReads: null
  # Lists and counts. Null means 5.
  visibilityCalls: null
  # Routing changes, deletes and gate starts. Null means 5.
  writes: null

# The addresses of Temporal and of checks that may be dialled, such as "*.tmprl.cloud:7233". Empty means all.
allowedEndpoints: []
# The most connections to Temporal, for each replica. Null means 1000.
maxEndpoints: null
# The most triggers that a replica samples. Null means 5000. Raise the memory limit with it.
maxTriggers: null

# Neaptide's own credentials for Temporal. Each has a name, which a WorkerConnection gives as spec.controller.installed,
# the one address that they go to, a secretName in the release's namespace with any of api-key, tls.crt, tls.key
# and ca.crt, the Kubernetes namespaces that may use them or ["*"], and optionally a serverName.
credentials: []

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
  # Where KEDA's operator runs. The NetworkPolicy admits only that to gRPC.
  namespace: keda
  # The labels of its pods. To drop the default one, set it to null.
  podLabels:
    app: keda-operator

logging:
  # The least level to log: debug, info, warn or error.
  level: info
  # Either json or text.
  format: json

rbac:
  # Give Neaptide its rights. docs/security.md lists them.
  create: true
  # Add WorkerRollouts and WorkerConnections to the cluster's view, edit and admin roles.
  aggregateToDefaultRoles: true
  # Let the rollout loop write Secrets. Only spec.config.frozenSecrets needs that.
  copySecrets: true

serviceAccount:
  # Make the service account.
  create: true
  # Empty means the release's full name.
  name: ""
  # For the service account.
  annotations: {}

service:
  # The port that KEDA calls.
  grpcPort: 9090
  # The port for metrics.
  httpPort: 8080
  # For the Service.
  annotations: {}
  # For the Service.
  labels: {}

networkPolicy:
  # Make a NetworkPolicy that admits only KEDA to gRPC.
  enabled: true
  # Peers that may reach gRPC beside KEDA.
  extraGRPCFrom: []
  # Peers that may reach the metrics. Empty means all.
  metricsFrom: []
  # Rules for outgoing traffic. Empty means no limit. Otherwise allow DNS, the API server and Temporal.
  egress: []

prometheus:
  serviceMonitor:
    # Make it. That needs the Prometheus Operator's CRDs.
    enabled: false
    # Empty means the release's.
    namespace: ""
    # The labels that your Prometheus selects.
    additionalLabels: {}
    # The time between two scrapes.
    interval: 30s
    # Empty means Prometheus' default.
    scrapeTimeout: ""
    # As in a ServiceMonitor's endpoint.
    relabelings: []
    # As in a ServiceMonitor's endpoint.
    metricRelabelings: []
  prometheusRules:
    # Make a PrometheusRule with the alerts. That needs the Prometheus Operator's CRDs.
    enabled: false
    # Empty means the release's.
    namespace: ""
    # The labels that your Prometheus selects.
    additionalLabels: {}
    # Labels for every alert of files/prometheus/alerts.yaml, such as the team to page.
    alertLabels: {}
    # Names of alerts to leave out.
    disabled: []
    # Rules of your own.
    alerts: []

grafana:
  dashboard:
    # Make a ConfigMap for Grafana's dashboard sidecar.
    enabled: false
    # Empty means the release's.
    namespace: ""
    # The labels that Grafana's sidecar selects.
    labels:
      grafana_dashboard: "1"
    # For the ConfigMap, such as the dashboard's folder.
    annotations: {}

podDisruptionBudget:
  # Limit the evictions of Neaptide's own pods.
  enabled: true
  # How many may be evicted at a time.
  maxUnavailable: 1
  # If set, it takes the place of maxUnavailable.
  minAvailable: null

# For the container. GOMEMLIMIT is nine tenths of the memory limit, and GOGC is 30, unless "env" sets them.
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

# Meets the restricted Pod Security profile. The image's user is 65532.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
# Meets the restricted Pod Security profile.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# The timing of the probe of /healthz.
livenessProbe:
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
# The timing of the probe of /readyz, which depends on neither Temporal nor the API server.
readinessProbe:
  periodSeconds: 3
  timeoutSeconds: 3
  failureThreshold: 3

# How long a stopping pod goes on serving, so that the Service drops it before KEDA reconnects.
preStopSleepSeconds: 5
# How long a stopping pod has in all.
terminationGracePeriodSeconds: 30
# As in a Deployment.
revisionHistoryLimit: 10
# The Deployment's strategy.
upgradeStrategy:
  type: RollingUpdate
  rollingUpdate:
    maxSurge: 1
    maxUnavailable: 0

# As in a pod.
priorityClassName: ""
# As in a pod.
nodeSelector:
  kubernetes.io/os: linux
# As in a pod.
tolerations: []
# As in a pod.
affinity: {}
# A constraint without a labelSelector gets that of Neaptide's pods.
topologySpreadConstraints:
  - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
# As in a pod.
dnsConfig: {}

# Added to every object but the CRDs.
additionalLabels: {}
# Added to every object but the CRDs.
additionalAnnotations: {}
# Added to Neaptide's pods.
podLabels: {}
# Added to Neaptide's pods.
podAnnotations: {}

# More variables for the container.
env: []
# More arguments, each as --flag=value. They come last, so they win over a flag that takes one value.
extraArgs: []
# More volumes for the pod.
extraVolumes: []
# Where the container mounts them.
extraVolumeMounts: []
# More objects for the release. Each is rendered as a template.
extraObjects: []
