# Deletes leader-for-life locks whose holder is dead or gone.
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: release-leader-lock
  namespace: opmedic
  labels:
    networking.knative.dev/visibility: cluster-local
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
      serviceAccountName: release-leader-lock
      enableServiceLinks: false
      timeoutSeconds: 60
      containers:
        - name: function
          image: opmedic
          ports:
            - containerPort: 8080
          env:
            - {name: FUNCTION_SOURCE, value: functions/pod_failed/main.py}
            - {name: FUNCTION_TARGET, value: release_leader_lock}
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
  name: release-leader-lock-pods
  namespace: opmedic
spec:
  broker: opmedic
  filter:
    attributes:
      kind: Pod
      watch: all-pods
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: release-leader-lock}
  delivery: {retry: 1, backoffPolicy: linear, backoffDelay: PT1S, timeout: PT15S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: release-leader-lock-sweep
  namespace: opmedic
spec:
  broker: opmedic
  filter:
    attributes:
      type: dev.knative.sources.ping
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: release-leader-lock}
  delivery: {retry: 0, timeout: PT45S}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: release-leader-lock
  namespace: opmedic
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opmedic-release-leader-lock
rules:
  - apiGroups: [""]
    resources: [pods, configmaps]
    verbs: [get, list, delete]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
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
  name: opmedic-release-leader-lock
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opmedic-release-leader-lock}
subjects:
  - {kind: ServiceAccount, name: release-leader-lock, namespace: opmedic}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: release-leader-lock-leases
  namespace: opmedic
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leases}
subjects:
  - {kind: ServiceAccount, name: release-leader-lock, namespace: opmedic}
