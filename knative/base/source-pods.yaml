# Resource mode puts the pod in the event, so a function rules out a healthy one with no API call.
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: all-pods
  namespace: opmedic
spec:
  mode: Resource
  serviceAccountName: watch-pods
  namespaceSelector: {}
  resources:
    - {apiVersion: v1, kind: Pod}
  ceOverrides:
    extensions: {watch: all-pods}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: opmedic}
---
# A Trigger cannot see labels, so catalog pods get a source of their own and a mark to filter on.
# It selects on the label's key: an update pod's value is empty, and `owner` would miss the pods
# of OLM before 0.25.
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: catalog-pods
  namespace: opmedic
  labels:
    opmedic/needs-olm: "true"
spec:
  mode: Resource
  serviceAccountName: watch-pods
  namespaceSelector: {}
  resources:
    - apiVersion: v1
      kind: Pod
      selector:
        matchExpressions:
          - {key: olm.catalogSource, operator: Exists}
  ceOverrides:
    extensions: {watch: catalog-pods}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: opmedic}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: watch-pods
  namespace: opmedic
  labels:
    app.kubernetes.io/component: source
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opmedic-watch-pods
  labels:
    app.kubernetes.io/component: source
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
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opmedic-watch-pods}
subjects:
  - {kind: ServiceAccount, name: watch-pods, namespace: opmedic}
