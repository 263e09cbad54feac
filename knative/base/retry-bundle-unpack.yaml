# Written by `make manifests`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: retry-bundle-unpack
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opmedic-retry-bundle-unpack
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create, patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
  - apiGroups: ["batch"]
    resources: [jobs]
    verbs: [list, delete]
  - apiGroups: ["config.openshift.io"]
    resources: [imagedigestmirrorsets]
    verbs: [list]
  - apiGroups: ["config.openshift.io"]
    resources: [imagetagmirrorsets]
    verbs: [list]
  - apiGroups: ["networking.k8s.io"]
    resources: [networkpolicies]
    verbs: [list]
  - apiGroups: ["operator.openshift.io"]
    resources: [imagecontentsourcepolicies]
    verbs: [list]
  - apiGroups: ["operators.coreos.com"]
    resources: [catalogsources]
    verbs: [get]
  - apiGroups: ["operators.coreos.com"]
    resources: [clusterserviceversions]
    verbs: [get]
  - apiGroups: ["operators.coreos.com"]
    resources: [installplans]
    verbs: [get, delete]
  - apiGroups: ["operators.coreos.com"]
    resources: [subscriptions]
    verbs: [get, list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opmedic-retry-bundle-unpack
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opmedic-retry-bundle-unpack}
subjects:
  - {kind: ServiceAccount, name: retry-bundle-unpack, namespace: "opmedic"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: retry-bundle-unpack-leases
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leases}
subjects:
  - {kind: ServiceAccount, name: retry-bundle-unpack, namespace: "opmedic"}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: retry-bundle-unpack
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
      serviceAccountName: retry-bundle-unpack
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
            - {name: FUNCTION_SOURCE, value: functions/bundle_unpack_failed/main.py}
            - {name: FUNCTION_TARGET, value: retry_bundle_unpack}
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
  name: retry-bundle-unpack-subscriptions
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
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: retry-bundle-unpack}
  delivery: {retry: 0, timeout: PT12S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: retry-bundle-unpack-sweep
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
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: retry-bundle-unpack}
  delivery: {retry: 0, timeout: PT45S}
