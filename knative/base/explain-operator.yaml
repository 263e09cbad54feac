# Written by `make manifests`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: explain-operator
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opmedic-explain-operator
  labels:
    app.kubernetes.io/part-of: opmedic
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list]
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
    verbs: [get, list]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list]
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: [mutatingwebhookconfigurations]
    verbs: [get, list]
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: [validatingwebhookconfigurations]
    verbs: [get, list]
  - apiGroups: ["apiextensions.k8s.io"]
    resources: [customresourcedefinitions]
    verbs: [get, list]
  - apiGroups: ["apiregistration.k8s.io"]
    resources: [apiservices]
    verbs: [get, list]
  - apiGroups: ["apps"]
    resources: [deployments]
    verbs: [get, list]
  - apiGroups: ["apps"]
    resources: [replicasets]
    verbs: [list]
  - apiGroups: ["apps"]
    resources: [statefulsets]
    verbs: [get, list]
  - apiGroups: ["batch"]
    resources: [jobs]
    verbs: [list]
  - apiGroups: ["config.openshift.io"]
    resources: [clusterversions]
    resourceNames: [version]
    verbs: [get]
  - apiGroups: ["config.openshift.io"]
    resources: [imagedigestmirrorsets]
    verbs: [list]
  - apiGroups: ["config.openshift.io"]
    resources: [imagetagmirrorsets]
    verbs: [list]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    verbs: [list]
  - apiGroups: ["networking.k8s.io"]
    resources: [networkpolicies]
    verbs: [list]
  - apiGroups: ["olm.operatorframework.io"]
    resources: [clustercatalogs]
    verbs: [get, list]
  - apiGroups: ["olm.operatorframework.io"]
    resources: [clusterextensions]
    verbs: [get, list]
  - apiGroups: ["operator.openshift.io"]
    resources: [imagecontentsourcepolicies]
    verbs: [list]
  - apiGroups: ["operators.coreos.com"]
    resources: [catalogsources]
    verbs: [get, list]
  - apiGroups: ["operators.coreos.com"]
    resources: [clusterserviceversions]
    verbs: [get, list]
  - apiGroups: ["operators.coreos.com"]
    resources: [installplans]
    verbs: [get, list]
  - apiGroups: ["operators.coreos.com"]
    resources: [operatorconditions]
    verbs: [get]
  - apiGroups: ["operators.coreos.com"]
    resources: [operatorgroups]
    verbs: [list]
  - apiGroups: ["operators.coreos.com"]
    resources: [subscriptions]
    verbs: [get, list]
  - apiGroups: ["packages.operators.coreos.com"]
    resources: [packagemanifests]
    verbs: [list]
  - apiGroups: ["rbac.authorization.k8s.io"]
    resources: [clusterrolebindings]
    verbs: [list]
  - apiGroups: ["rbac.authorization.k8s.io"]
    resources: [clusterroles]
    verbs: [list]
  - apiGroups: ["rbac.authorization.k8s.io"]
    resources: [rolebindings]
    verbs: [list]
  - apiGroups: ["rbac.authorization.k8s.io"]
    resources: [roles]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opmedic-explain-operator
  labels:
    app.kubernetes.io/part-of: opmedic
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opmedic-explain-operator}
subjects:
  - {kind: ServiceAccount, name: explain-operator, namespace: "opmedic"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: explain-operator-leases
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leases}
subjects:
  - {kind: ServiceAccount, name: explain-operator, namespace: "opmedic"}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: explain-operator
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
      serviceAccountName: explain-operator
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
            - {name: FUNCTION_SOURCE, value: functions/operator_stuck/main.py}
            - {name: FUNCTION_TARGET, value: explain_operator}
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
  name: explain-operator-subscriptions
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
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: explain-operator}
  delivery: {retry: 0, timeout: PT12S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: explain-operator-csvs
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
spec:
  broker: opmedic
  filter:
    attributes:
      kind: ClusterServiceVersion
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: explain-operator}
  delivery: {retry: 0, timeout: PT12S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: explain-operator-plans
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
spec:
  broker: opmedic
  filter:
    attributes:
      kind: InstallPlan
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: explain-operator}
  delivery: {retry: 0, timeout: PT12S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: explain-operator-operatorgroups
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
spec:
  broker: opmedic
  filter:
    attributes:
      kind: OperatorGroup
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: explain-operator}
  delivery: {retry: 0, timeout: PT12S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: explain-operator-catalogs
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
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: explain-operator}
  delivery: {retry: 0, timeout: PT12S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: explain-operator-deployments
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  broker: opmedic
  filter:
    attributes:
      kind: Deployment
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: explain-operator}
  delivery: {retry: 0, timeout: PT12S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: explain-operator-statefulsets
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  broker: opmedic
  filter:
    attributes:
      kind: StatefulSet
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: explain-operator}
  delivery: {retry: 0, timeout: PT12S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: explain-operator-sweep
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  broker: opmedic
  filter:
    attributes:
      type: dev.knative.sources.ping
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: explain-operator}
  delivery: {retry: 0, timeout: PT45S}
