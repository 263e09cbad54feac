# Written by `make manifests`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: release-leader-lock
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opmedic-release-leader-lock
  labels:
    app.kubernetes.io/part-of: opmedic
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create, patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, delete]
  - apiGroups: ["apps"]
    resources: [deployments]
    verbs: [list]
  - apiGroups: ["olm.operatorframework.io"]
    resources: [clusterextensions]
    verbs: [get]
  - apiGroups: ["operators.coreos.com"]
    resources: [clusterserviceversions]
    verbs: [get]
  - apiGroups: ["operators.coreos.com"]
    resources: [subscriptions]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opmedic-release-leader-lock
  labels:
    app.kubernetes.io/part-of: opmedic
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opmedic-release-leader-lock}
subjects:
  - {kind: ServiceAccount, name: release-leader-lock, namespace: "opmedic"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: release-leader-lock-leases
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leases}
subjects:
  - {kind: ServiceAccount, name: release-leader-lock, namespace: "opmedic"}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: release-leader-lock
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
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
      timeoutSeconds: 60
      serviceAccountName: release-leader-lock
      enableServiceLinks: false
      containers:
        - name: function
          image: "opmedic"
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet: {path: /healthz}
          livenessProbe:
            httpGet: {path: /healthz}
            initialDelaySeconds: 20
            timeoutSeconds: 5
            periodSeconds: 10
            failureThreshold: 3
          env:
            - {name: FUNCTION_SOURCE, value: functions/pod_failed/main.py}
            - {name: FUNCTION_TARGET, value: release_leader_lock}
            - name: BROKER_INGRESS
              valueFrom: {configMapKeyRef: {name: opmedic-broker, key: brokerIngress}}
            - name: BROKER_NAMESPACE
              valueFrom: {configMapKeyRef: {name: opmedic-broker, key: brokerNamespace}}
            - {name: K_SINK, value: $(BROKER_INGRESS)/$(BROKER_NAMESPACE)/opmedic}
          envFrom:
            - configMapRef: {name: opmedic-settings}
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 25m
              memory: 128Mi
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
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  broker: opmedic
  filter:
    attributes:
      kind: Pod
      watch: all-pods
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: release-leader-lock}
  delivery: {retry: 0, timeout: PT12S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: release-leader-lock-sweep
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  broker: opmedic
  filter:
    attributes:
      type: dev.knative.sources.ping
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: release-leader-lock}
  delivery: {retry: 0, timeout: PT45S}
