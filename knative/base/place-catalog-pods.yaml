# Fills in each CatalogSource's spec.grpcPodConfig from the placement policy.
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: place-catalog-pods
  namespace: opmedic
  labels:
    networking.knative.dev/visibility: cluster-local
    opmedic/needs-olm: "true"
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/name: opmedic
      annotations:
        autoscaling.knative.dev/min-scale: "1"
        autoscaling.knative.dev/max-scale: "3"
        autoscaling.knative.dev/target: "8"
    spec:
      serviceAccountName: place-catalog-pods
      enableServiceLinks: false
      timeoutSeconds: 60
      containers:
        - name: function
          image: opmedic
          ports:
            - containerPort: 8080
          env:
            - {name: FUNCTION_SOURCE, value: functions/catalog_placement/main.py}
            - {name: FUNCTION_TARGET, value: place_catalog_pods}
            - {name: OPMEDIC_PLACEMENT_FILE, value: /etc/opmedic/placement.yaml}
          envFrom:
            - configMapRef: {name: opmedic-settings}
          readinessProbe:
            httpGet: {path: /healthz}
          resources:
            requests: {cpu: 25m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: placement, mountPath: /etc/opmedic, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 16Mi}
        - name: placement
          configMap: {name: opmedic-placement}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: place-catalog-pods-catalogs
  namespace: opmedic
  labels:
    opmedic/needs-olm: "true"
spec:
  broker: opmedic
  filter:
    attributes:
      kind: CatalogSource
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: place-catalog-pods}
  delivery: {retry: 1, backoffPolicy: linear, backoffDelay: PT1S, timeout: PT15S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: place-catalog-pods-sweep
  namespace: opmedic
  labels:
    opmedic/needs-olm: "true"
spec:
  broker: opmedic
  filter:
    attributes:
      type: dev.knative.sources.ping
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: place-catalog-pods}
  delivery: {retry: 0, timeout: PT45S}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: place-catalog-pods
  namespace: opmedic
  labels:
    opmedic/needs-olm: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opmedic-place-catalog-pods
  labels:
    opmedic/needs-olm: "true"
rules:
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources]
    verbs: [get, list, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [catalogsources.operators.coreos.com]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opmedic-place-catalog-pods
  labels:
    opmedic/needs-olm: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opmedic-place-catalog-pods}
subjects:
  - {kind: ServiceAccount, name: place-catalog-pods, namespace: opmedic}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: place-catalog-pods-leases
  namespace: opmedic
  labels:
    opmedic/needs-olm: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leases}
subjects:
  - {kind: ServiceAccount, name: place-catalog-pods, namespace: opmedic}
