# Install opmedic once in a cluster, in a namespace of its own.

# knative: a Knative Service for each function, triggered through a Broker. Needs Knative 1.13.
# standalone: one Deployment that runs every function on its own watches, and needs no Knative.
host: knative

# Which OLM the cluster runs: v0 (Subscriptions), v1 (ClusterExtensions), both or none.
# Only the functions that have work there are run and given permissions.
olm: v0

image:
  # There is no published image. Build one with `make image`, and push it.
  repository: registry.example/opmedic
  # A mirror, as in mirror.example:5000/team. It replaces the host in repository, and defaults to
  # global.imageRegistry.
  registry: ""
  # Empty means the chart's appVersion.
  tag: ""
  # As in sha256:0a1b... It is used in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent

# As in [{name: my-registry}].
imagePullSecrets: []

# A change here rolls out new pods.
settings:
  # Decide and report, but change none of your objects.
  dryRun: false
  # "off", report or repair for a rule, as in {orphan-csv: repair, stuck-catalog-pod: "off"}.
  rules: {}
  # Names or globs, as in [kube-*, team-a].
  excludeNamespaces: []
  # How long opmedic waits before it acts on a fault that may clear by itself.
  graceSeconds: 120
  # The most repairs that each rule may make in 10 minutes, over the whole cluster.
  ceiling: 1000
  # Names this cluster in messages.
  clusterName: ""
  # A URL that is sent each announcement as a CloudEvent. On Knative it takes the Broker's place,
  # so messages come up to 30 seconds later: add a Trigger instead to have both.
  # This goes into a ConfigMap. Take a URL that holds a credential from a Secret, with extraEnv:
  # [{name: OPMEDIC_SINK, valueFrom: {secretKeyRef: {name: my-sink, key: url}}}].
  sink: ""

# More evidence, for better explanations. Each adds read permissions, also to opmedic-diagnose.
explain:
  # Read the end of the logs of operator, catalog and unpack pods. RBAC cannot tell those from other
  # pods, so the permission covers every pod's log.
  logs: false
  # List the custom resources of these API groups, as in [cert-manager.io, kafka.strimzi.io].
  customResourceGroups: []

# Where catalog pods run. If this is empty, opmedic removes the placement that it set.
placement: {}
#  inheritFrom: olm/catalog-operator
#  nodeSelector: {node-role.kubernetes.io/infra: ""}
#  tolerations: [{key: node-role.kubernetes.io/infra, operator: Exists, effect: NoSchedule}]
#  architectures: [amd64]
#  priorityClassName: system-cluster-critical

# A Secret of yours with Apprise URLs, one per line. Until it exists, no message is sent.
notify:
  secretName: opmedic-notify
  secretKey: urls

# For each container.
resources:
  requests: {cpu: 25m, memory: 128Mi}
  limits: {memory: 512Mi}

# More variables for each container. A proxy is used for messages, and not for the API server.
extraEnv: []
#  - {name: HTTPS_PROXY, value: "http://proxy:3128"}
#  - {name: NO_PROXY, value: ".svc,.cluster.local"}

# More volumes for each pod. docs/install.md shows them with a private CA.
extraVolumes: []
extraVolumeMounts: []

# For every object of the chart, and for its pods. The pods of Knative's sources do not get these.
commonLabels: {}
podLabels: {}
podAnnotations: {}

# Have the API server reject any write by opmedic beyond its repairs, even if its code has a bug.
# This needs Kubernetes 1.30.
admissionPolicies:
  enabled: true

# Adds the ClusterRole opmedic-diagnose, bound to nobody, which is enough for `opmedic diagnose`.
diagnoseRole: true

# A PodMonitor and alerts, for the Prometheus Operator.
monitoring:
  enabled: false
  # The labels that your Prometheus selects on.
  labels: {}

# Allow only Knative and Prometheus to reach opmedic's pods.
networkPolicy:
  enabled: false
  # Where Knative and its gateway run.
  knativeNamespaces:
    - knative-eventing
    - knative-serving
    - knative-serving-ingress
    - kourier-system
    - istio-system
    - contour-internal
  monitoringNamespaces: [monitoring, openshift-monitoring, openshift-user-workload-monitoring]
  # NetworkPolicy egress rules. Empty leaves egress open. opmedic needs DNS, the API server, the
  # Broker and wherever its messages go.
  egress: []

# Used only with host: knative.
knative:
  # Where Brokers take events. This is the address for Knative's default Broker class.
  brokerIngress: http://broker-ingress.knative-eventing.svc
  # When each function sweeps the cluster.
  schedule: "* * * * *"
  minScale: 1
  maxScale: 3
  # Requests that a pod serves at once.
  threads: 8

# Used only with host: standalone.
standalone:
  replicas: 1
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
