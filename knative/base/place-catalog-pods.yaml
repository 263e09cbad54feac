# Written by `make manifests`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: place-catalog-pods
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opmedic-place-catalog-pods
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
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: ["apiextensions.k8s.io"]
    resources: [customresourcedefinitions]
    resourceNames: [catalogsources.operators.coreos.com]
    verbs: [get]
  - apiGroups: ["apps"]
    resources: [deployments]
    verbs: [get]
  - apiGroups: ["operators.coreos.com"]
    resources: [catalogsources]
    verbs: [get, list, patch]
  - apiGroups: ["operators.coreos.com"]
    resources: [subscriptions]
    verbs: [list]
  - apiGroups: ["scheduling.k8s.io"]
    resources: [priorityclasses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opmedic-place-catalog-pods
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opmedic-place-catalog-pods}
subjects:
  - {kind: ServiceAccount, name: place-catalog-pods, namespace: "opmedic"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: place-catalog-pods-leases
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leases}
subjects:
  - {kind: ServiceAccount, name: place-catalog-pods, namespace: "opmedic"}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: place-catalog-pods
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
      serviceAccountName: place-catalog-pods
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
            - {name: FUNCTION_SOURCE, value: functions/catalog_placement/main.py}
            - {name: FUNCTION_TARGET, value: place_catalog_pods}
            - {name: OPMEDIC_PLACEMENT_FILE, value: /etc/opmedic/placement.yaml}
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
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
spec:
  broker: opmedic
  filter:
    attributes:
      kind: CatalogSource
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: place-catalog-pods}
  delivery: {retry: 0, timeout: PT12S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: place-catalog-pods-sweep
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
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: place-catalog-pods}
  delivery: {retry: 0, timeout: PT45S}
