# Written by `make manifests`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: watch-deployments
  namespace: "opmedic"
  labels:
    app.kubernetes.io/component: source
    app.kubernetes.io/part-of: opmedic
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opmedic-watch-deployments
  labels:
    app.kubernetes.io/component: source
    app.kubernetes.io/part-of: opmedic
rules:
  - apiGroups: ["apps"]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: ["apps"]
    resources: [statefulsets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opmedic-watch-deployments
  labels:
    app.kubernetes.io/component: source
    app.kubernetes.io/part-of: opmedic
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opmedic-watch-deployments}
subjects:
  - {kind: ServiceAccount, name: watch-deployments, namespace: "opmedic"}
---
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: operator-deployments
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
  annotations:
    features.knative.dev/apiserversource-skip-permissions-check: "true"
spec:
  mode: Resource
  serviceAccountName: watch-deployments
  namespaceSelector: {}
  resources:
    - apiVersion: apps/v1
      kind: Deployment
      selector:
        matchExpressions:
        - key: app.kubernetes.io/name
          operator: NotIn
          values:
          - opmedic
    - apiVersion: apps/v1
      kind: StatefulSet
      selector:
        matchExpressions:
        - key: app.kubernetes.io/name
          operator: NotIn
          values:
          - opmedic
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: opmedic}
