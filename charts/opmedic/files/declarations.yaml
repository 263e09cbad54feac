# Written by `make manifests`. Do not edit.
functions:
- name: place-catalog-pods
  target: place_catalog_pods
  source: functions/catalog_placement/main.py
  olm: [v0]
  readsPlacement: true
  canRepair: {blanket-toleration: false, catalog-placement: true, unschedulable-catalog-pod: false}
  triggers:
  - name: catalogs
    olm: [v0]
    attributes: {kind: CatalogSource}
  rights:
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get]
  - apiGroups: ['']
    resources: [nodes]
    verbs: [list]
  - apiGroups: ['']
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [catalogsources.operators.coreos.com]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get]
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources]
    verbs: [get, list, patch]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  reads: []
  watchRights:
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources]
    verbs: [list, watch]
- name: explain-operator
  target: explain_operator
  source: functions/operator_stuck/main.py
  olm: []
  readsPlacement: false
  canRepair: {blocked-cluster-upgrade: false, blocked-install-plan: false, blocked-unpack: false, blocked-upgrade: false,
    dead-end-channel: false, failing-operator-pod: false, failing-webhook: false, flapping-csv: false,
    inherited-approval: false, leaderless-operator: false, missing-dependency: false, missing-permission: false,
    operator-group: false, orphaned-webhook: false, rollout-deadlock: false, stale-generated-by: false,
    stalled-olm: false, stuck-extension: false, stuck-uninstall: false, unavailable-catalog: false, undecodable-resource: false,
    unexplained-operator: false, unhandled-resource: false, unmet-requirement: false, unresolvable-subscription: false,
    webhook-deadlock: false}
  triggers:
  - name: subscriptions
    olm: [v0]
    attributes: {kind: Subscription}
  - name: csvs
    olm: [v0]
    attributes: {kind: ClusterServiceVersion}
  - name: plans
    olm: [v0]
    attributes: {kind: InstallPlan}
  - name: operatorgroups
    olm: [v0]
    attributes: {kind: OperatorGroup}
  - name: catalogs
    olm: [v0]
    attributes: {kind: CatalogSource}
  - name: deployments
    olm: []
    attributes: {kind: Deployment}
  - name: statefulsets
    olm: []
    attributes: {kind: StatefulSet}
  - name: clusterextensions
    olm: [v1]
    attributes: {kind: ClusterExtension}
  - name: clustercatalogs
    olm: [v1]
    attributes: {kind: ClusterCatalog}
  rights:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get, list]
  - apiGroups: ['']
    resources: [events]
    verbs: [list, create, patch]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get, list]
  - apiGroups: ['']
    resources: [nodes]
    verbs: [get, list]
  - apiGroups: ['']
    resources: [pods]
    verbs: [get, list]
  - apiGroups: ['']
    resources: [resourcequotas]
    verbs: [list]
  - apiGroups: ['']
    resources: [services]
    verbs: [get, list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    verbs: [get, list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    verbs: [get, list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  - apiGroups: [config.openshift.io]
    resources: [clusterversions]
    resourceNames: [version]
    verbs: [get]
  - apiGroups: [config.openshift.io]
    resources: [imagedigestmirrorsets]
    verbs: [list]
  - apiGroups: [config.openshift.io]
    resources: [imagetagmirrorsets]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
  - apiGroups: [olm.operatorframework.io]
    resources: [clustercatalogs]
    verbs: [get, list]
  - apiGroups: [olm.operatorframework.io]
    resources: [clusterextensions]
    verbs: [get, list]
  - apiGroups: [operator.openshift.io]
    resources: [imagecontentsourcepolicies]
    verbs: [list]
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources]
    verbs: [get, list]
  - apiGroups: [operators.coreos.com]
    resources: [clusterserviceversions]
    verbs: [get, list]
  - apiGroups: [operators.coreos.com]
    resources: [installplans]
    verbs: [get, list]
  - apiGroups: [operators.coreos.com]
    resources: [operatorconditions]
    verbs: [get]
  - apiGroups: [operators.coreos.com]
    resources: [operatorgroups]
    verbs: [list]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions]
    verbs: [get, list]
  - apiGroups: [packages.operators.coreos.com]
    resources: [packagemanifests]
    verbs: [list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    verbs: [list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    verbs: [list]
  reads: [custom resources, logs]
  watchRights:
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
  - apiGroups: [olm.operatorframework.io]
    resources: [clustercatalogs]
    verbs: [list, watch]
  - apiGroups: [olm.operatorframework.io]
    resources: [clusterextensions]
    verbs: [list, watch]
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources]
    verbs: [list, watch]
  - apiGroups: [operators.coreos.com]
    resources: [clusterserviceversions]
    verbs: [list, watch]
  - apiGroups: [operators.coreos.com]
    resources: [installplans]
    verbs: [list, watch]
  - apiGroups: [operators.coreos.com]
    resources: [operatorgroups]
    verbs: [list, watch]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions]
    verbs: [list, watch]
- name: replace-catalog-pod
  target: replace_catalog_pod
  source: functions/pod_failed/main.py
  olm: [v0]
  readsPlacement: false
  canRepair: {dead-catalog-pod: true, stuck-catalog-pod: true}
  triggers:
  - name: pods
    olm: [v0]
    attributes: {kind: Pod, watch: catalog-pods}
  rights:
  - apiGroups: ['']
    resources: [events]
    verbs: [list, create, patch]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get]
  - apiGroups: ['']
    resources: [nodes]
    verbs: [get]
  - apiGroups: ['']
    resources: [pods]
    verbs: [get, list, delete]
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources]
    verbs: [get]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions]
    verbs: [list]
  reads: []
  watchRights:
  - apiGroups: ['']
    resources: [pods]
    verbs: [list, watch]
- name: release-leader-lock
  target: release_leader_lock
  source: functions/pod_failed/main.py
  olm: []
  readsPlacement: false
  canRepair: {ownerless-leader-lock: true, stale-leader-lock: true, unreachable-leader: false}
  triggers:
  - name: pods
    olm: []
    attributes: {kind: Pod, watch: all-pods}
  rights:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get, list, delete]
  - apiGroups: ['']
    resources: [events]
    verbs: [list, create, patch]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get, list]
  - apiGroups: ['']
    resources: [nodes]
    verbs: [get, list]
  - apiGroups: ['']
    resources: [pods]
    verbs: [get, list, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [olm.operatorframework.io]
    resources: [clusterextensions]
    verbs: [get]
  - apiGroups: [operators.coreos.com]
    resources: [clusterserviceversions]
    verbs: [get]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions]
    verbs: [list]
  reads: []
  watchRights:
  - apiGroups: ['']
    resources: [pods]
    verbs: [list, watch]
- name: reset-subscription-status
  target: reset_subscription_status
  source: functions/subscription_recreated/main.py
  olm: [v0]
  readsPlacement: false
  canRepair: {duplicate-csv: false, failed-install-plan: false, missing-csv: true, orphan-csv: true, wedged-subscription: true}
  triggers:
  - name: subscriptions
    olm: [v0]
    attributes: {kind: Subscription}
  - name: deleted-plans
    olm: [v0]
    attributes: {kind: InstallPlan, type: dev.knative.apiserver.resource.delete}
  rights:
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources]
    verbs: [get]
  - apiGroups: [operators.coreos.com]
    resources: [clusterserviceversions]
    verbs: [get, list]
  - apiGroups: [operators.coreos.com]
    resources: [installplans]
    verbs: [get, list]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions]
    verbs: [get, list]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions/status]
    verbs: [patch]
  reads: []
  watchRights:
  - apiGroups: [operators.coreos.com]
    resources: [installplans]
    verbs: [list, watch]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions]
    verbs: [list, watch]
- name: retry-bundle-unpack
  target: retry_bundle_unpack
  source: functions/bundle_unpack_failed/main.py
  olm: [v0]
  readsPlacement: false
  canRepair: {failed-bundle-unpack: true}
  triggers:
  - name: subscriptions
    olm: [v0]
    attributes: {kind: Subscription}
  rights:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get]
  - apiGroups: ['']
    resources: [events]
    verbs: [list, create, patch]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get]
  - apiGroups: ['']
    resources: [nodes]
    verbs: [get]
  - apiGroups: ['']
    resources: [pods]
    verbs: [list]
  - apiGroups: ['']
    resources: [resourcequotas]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, delete]
  - apiGroups: [config.openshift.io]
    resources: [imagedigestmirrorsets]
    verbs: [list]
  - apiGroups: [config.openshift.io]
    resources: [imagetagmirrorsets]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
  - apiGroups: [operator.openshift.io]
    resources: [imagecontentsourcepolicies]
    verbs: [list]
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources]
    verbs: [get]
  - apiGroups: [operators.coreos.com]
    resources: [clusterserviceversions]
    verbs: [get]
  - apiGroups: [operators.coreos.com]
    resources: [installplans]
    verbs: [get, delete]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions]
    verbs: [get, list, patch]
  reads: [logs]
  watchRights:
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions]
    verbs: [list, watch]
sources:
- name: olm
  watcher: olm
  olm: [v0]
  namespaced: true
  marked: false
  resources:
  - {apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource}
  - {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription}
  - apiVersion: operators.coreos.com/v1alpha1
    kind: ClusterServiceVersion
    selector:
      matchExpressions:
      - {key: olm.copiedFrom, operator: DoesNotExist}
  - {apiVersion: operators.coreos.com/v1alpha1, kind: InstallPlan}
  - {apiVersion: operators.coreos.com/v1, kind: OperatorGroup}
- name: operator-deployments
  watcher: deployments
  olm: []
  namespaced: true
  marked: false
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    selector:
      matchExpressions:
      - &id001
        key: app.kubernetes.io/name
        operator: NotIn
        values: [opmedic]
  - apiVersion: apps/v1
    kind: StatefulSet
    selector:
      matchExpressions:
      - *id001
- name: olm-v1
  watcher: olm-v1
  olm: [v1]
  namespaced: false
  marked: false
  resources:
  - {apiVersion: olm.operatorframework.io/v1, kind: ClusterExtension}
  - {apiVersion: olm.operatorframework.io/v1, kind: ClusterCatalog}
- name: catalog-pods
  watcher: pods
  olm: [v0]
  namespaced: true
  marked: true
  resources:
  - apiVersion: v1
    kind: Pod
    selector:
      matchExpressions:
      - {key: olm.catalogSource, operator: Exists}
- name: all-pods
  watcher: pods
  olm: []
  namespaced: true
  marked: true
  resources:
  - apiVersion: v1
    kind: Pod
    selector:
      matchExpressions:
      - *id001
watchers:
- name: olm
  olm: [v0]
  rights:
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources]
    verbs: [get, list, watch]
  - apiGroups: [operators.coreos.com]
    resources: [clusterserviceversions]
    verbs: [get, list, watch]
  - apiGroups: [operators.coreos.com]
    resources: [installplans]
    verbs: [get, list, watch]
  - apiGroups: [operators.coreos.com]
    resources: [operatorgroups]
    verbs: [get, list, watch]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions]
    verbs: [get, list, watch]
- name: deployments
  olm: []
  rights:
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch]
- name: olm-v1
  olm: [v1]
  rights:
  - apiGroups: [olm.operatorframework.io]
    resources: [clustercatalogs]
    verbs: [get, list, watch]
  - apiGroups: [olm.operatorframework.io]
    resources: [clusterextensions]
    verbs: [get, list, watch]
- name: pods
  olm: []
  rights:
  - apiGroups: ['']
    resources: [pods]
    verbs: [get, list, watch]
announcements: [opmedic.finding.opened, opmedic.finding.repaired, opmedic.finding.not-recovered, opmedic.finding.closed]
recordRights:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, create, update, delete]
notifyRights:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [list]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [opmedic-told-9daeb79e7a636fd3eaff7a8d0434aab2]
  verbs: [get, create, update]
diagnoseRights:
- apiGroups: ['']
  resources: [configmaps]
  verbs: [get, list]
- apiGroups: ['']
  resources: [events]
  verbs: [get, list]
- apiGroups: ['']
  resources: [namespaces]
  verbs: [get, list]
- apiGroups: ['']
  resources: [nodes]
  verbs: [get, list]
- apiGroups: ['']
  resources: [pods]
  verbs: [get, list]
- apiGroups: ['']
  resources: [resourcequotas]
  verbs: [get, list]
- apiGroups: ['']
  resources: [services]
  verbs: [get, list]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  verbs: [get, list]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  verbs: [get, list]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  verbs: [get, list]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list]
- apiGroups: [apps]
  resources: [replicasets]
  verbs: [get, list]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list]
- apiGroups: [batch]
  resources: [cronjobs]
  verbs: [get, list]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list]
- apiGroups: [config.openshift.io]
  resources: [clusterversions]
  verbs: [get, list]
- apiGroups: [config.openshift.io]
  resources: [imagedigestmirrorsets]
  verbs: [get, list]
- apiGroups: [config.openshift.io]
  resources: [imagetagmirrorsets]
  verbs: [get, list]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list]
- apiGroups: [olm.operatorframework.io]
  resources: [clustercatalogs]
  verbs: [get, list]
- apiGroups: [olm.operatorframework.io]
  resources: [clusterextensions]
  verbs: [get, list]
- apiGroups: [operator.openshift.io]
  resources: [imagecontentsourcepolicies]
  verbs: [get, list]
- apiGroups: [operators.coreos.com]
  resources: [catalogsources]
  verbs: [get, list]
- apiGroups: [operators.coreos.com]
  resources: [clusterserviceversions]
  verbs: [get, list]
- apiGroups: [operators.coreos.com]
  resources: [installplans]
  verbs: [get, list]
- apiGroups: [operators.coreos.com]
  resources: [operatorconditions]
  verbs: [get, list]
- apiGroups: [operators.coreos.com]
  resources: [operatorgroups]
  verbs: [get, list]
- apiGroups: [operators.coreos.com]
  resources: [subscriptions]
  verbs: [get, list]
- apiGroups: [packages.operators.coreos.com]
  resources: [packagemanifests]
  verbs: [get, list]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings]
  verbs: [get, list]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  verbs: [get, list]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [get, list]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles]
  verbs: [get, list]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [get, list]
- apiGroups: [serving.knative.dev]
  resources: [services]
  verbs: [get, list]
