# Written by `make manifests`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: watch-pods
  namespace: "opmedic"
  labels:
    app.kubernetes.io/component: source
    app.kubernetes.io/part-of: opmedic
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opmedic-watch-pods
  labels:
    app.kubernetes.io/component: source
    app.kubernetes.io/part-of: opmedic
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opmedic-watch-pods
  labels:
    app.kubernetes.io/component: source
    app.kubernetes.io/part-of: opmedic
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opmedic-watch-pods}
subjects:
  - {kind: ServiceAccount, name: watch-pods, namespace: "opmedic"}
---
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: catalog-pods
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    opmedic/needs-olm: "true"
  annotations:
    features.knative.dev/apiserversource-skip-permissions-check: "true"
spec:
  mode: Resource
  serviceAccountName: watch-pods
  namespaceSelector: {}
  resources:
    - apiVersion: v1
      kind: Pod
      selector:
        matchExpressions:
        - key: olm.catalogSource
          operator: Exists
  ceOverrides:
    extensions: {watch: catalog-pods}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: opmedic}
---
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: all-pods
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
  annotations:
    features.knative.dev/apiserversource-skip-permissions-check: "true"
spec:
  mode: Resource
  serviceAccountName: watch-pods
  namespaceSelector: {}
  resources:
    - apiVersion: v1
      kind: Pod
      selector:
        matchExpressions:
        - key: app.kubernetes.io/name
          operator: NotIn
          values:
          - opmedic
  ceOverrides:
    extensions: {watch: all-pods}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: opmedic}
