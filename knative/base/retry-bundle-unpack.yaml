# Deletes failed bundle unpack Jobs and makes OLM resolve again.
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: retry-bundle-unpack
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
      serviceAccountName: retry-bundle-unpack
      enableServiceLinks: false
      timeoutSeconds: 60
      containers:
        - name: function
          image: opmedic
          ports:
            - containerPort: 8080
          env:
            - {name: FUNCTION_SOURCE, value: functions/bundle_unpack_failed/main.py}
            - {name: FUNCTION_TARGET, value: retry_bundle_unpack}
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
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 16Mi}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: retry-bundle-unpack-subscriptions
  namespace: opmedic
  labels:
    opmedic/needs-olm: "true"
spec:
  broker: opmedic
  filter:
    attributes:
      kind: Subscription
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: retry-bundle-unpack}
  delivery: {retry: 1, backoffPolicy: linear, backoffDelay: PT1S, timeout: PT15S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: retry-bundle-unpack-sweep
  namespace: opmedic
  labels:
    opmedic/needs-olm: "true"
spec:
  broker: opmedic
  filter:
    attributes:
      type: dev.knative.sources.ping
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: retry-bundle-unpack}
  delivery: {retry: 0, timeout: PT45S}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: retry-bundle-unpack
  namespace: opmedic
  labels:
    opmedic/needs-olm: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opmedic-retry-bundle-unpack
  labels:
    opmedic/needs-olm: "true"
rules:
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions]
    verbs: [get, list, patch]
  - apiGroups: [operators.coreos.com]
    resources: [installplans]
    verbs: [get, delete]
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, delete]
  - apiGroups: [""]
    resources: [configmaps]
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
  name: opmedic-retry-bundle-unpack
  labels:
    opmedic/needs-olm: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opmedic-retry-bundle-unpack}
subjects:
  - {kind: ServiceAccount, name: retry-bundle-unpack, namespace: opmedic}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: retry-bundle-unpack-leases
  namespace: opmedic
  labels:
    opmedic/needs-olm: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leases}
subjects:
  - {kind: ServiceAccount, name: retry-bundle-unpack, namespace: opmedic}
