# Apart from the pods' sources, because a missing API group stops a source's whole adapter.
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: olm
  namespace: opmedic
  labels:
    opmedic/needs-olm: "true"
spec:
  mode: Resource
  serviceAccountName: watch-olm
  namespaceSelector: {}
  resources:
    - {apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource}
    - {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription}
    - {apiVersion: operators.coreos.com/v1alpha1, kind: InstallPlan}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: opmedic}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: watch-olm
  namespace: opmedic
  labels:
    app.kubernetes.io/component: source
    opmedic/needs-olm: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opmedic-watch-olm
  labels:
    app.kubernetes.io/component: source
    opmedic/needs-olm: "true"
rules:
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources, subscriptions, installplans]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opmedic-watch-olm
  labels:
    app.kubernetes.io/component: source
    opmedic/needs-olm: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opmedic-watch-olm}
subjects:
  - {kind: ServiceAccount, name: watch-olm, namespace: opmedic}
