# Written by `make manifests`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reset-subscription-status
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opmedic-reset-subscription-status
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: ["operators.coreos.com"]
    resources: [catalogsources]
    verbs: [get]
  - apiGroups: ["operators.coreos.com"]
    resources: [clusterserviceversions]
    verbs: [get, list]
  - apiGroups: ["operators.coreos.com"]
    resources: [installplans]
    verbs: [get, list]
  - apiGroups: ["operators.coreos.com"]
    resources: [subscriptions]
    verbs: [get, list]
  - apiGroups: ["operators.coreos.com"]
    resources: [subscriptions/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opmedic-reset-subscription-status
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opmedic-reset-subscription-status}
subjects:
  - {kind: ServiceAccount, name: reset-subscription-status, namespace: "opmedic"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reset-subscription-status-leases
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leases}
subjects:
  - {kind: ServiceAccount, name: reset-subscription-status, namespace: "opmedic"}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: reset-subscription-status
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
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
      timeoutSeconds: 60
      serviceAccountName: reset-subscription-status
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
            - {name: FUNCTION_SOURCE, value: functions/subscription_recreated/main.py}
            - {name: FUNCTION_TARGET, value: reset_subscription_status}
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
  name: reset-subscription-status-subscriptions
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
spec:
  broker: opmedic
  filter:
    attributes:
      kind: Subscription
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: reset-subscription-status}
  delivery: {retry: 0, timeout: PT12S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: reset-subscription-status-deleted-plans
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
spec:
  broker: opmedic
  filter:
    attributes:
      kind: InstallPlan
      type: dev.knative.apiserver.resource.delete
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: reset-subscription-status}
  delivery: {retry: 0, timeout: PT12S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: reset-subscription-status-sweep
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
spec:
  broker: opmedic
  filter:
    attributes:
      type: dev.knative.sources.ping
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: reset-subscription-status}
  delivery: {retry: 0, timeout: PT45S}
