# Written by `make manifests`. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: opmedic-pods
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [DELETE]
  matchConditions:
    - name: opmedic-accounts
      expression: |-
        request.userInfo.username.startsWith('system:serviceaccount:opmedic:') ||
        request.userInfo.username.matches(
          '^system:serviceaccount:[^:]+:(explain-operator|opmedic-standalone|place-catalog-pods|release-leader-lock|replace-catalog-pod|reset-subscription-status|retry-bundle-unpack)$') ||
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*repair') &&
        authorizer.group('opmedic').resource('admission-policies').check('obey').allowed() &&
        !authorizer.group('opmedic').resource('admission-policies').check('any-other').allowed()
  variables:
    # Old kubelets set the phase while containers still ran, so the phase alone proves nothing.
    - name: terminal
      expression: >-
        oldObject.?status.?phase.orValue('') in ['Failed', 'Succeeded'] &&
        !(oldObject.status.?containerStatuses.orValue([]) +
          oldObject.status.?initContainerStatuses.orValue([]) +
          oldObject.status.?ephemeralContainerStatuses.orValue([])
        ).exists(container, container.?state.?running.hasValue())
    - name: catalogPod
      expression: >-
        'olm.catalogSource' in oldObject.metadata.?labels.orValue({}) &&
        oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.kind == 'CatalogSource' && owner.apiVersion.startsWith('operators.coreos.com/'))
    - name: disposable
      expression: >-
        size(oldObject.metadata.?ownerReferences.orValue([])) > 0 &&
        oldObject.metadata.ownerReferences.all(owner,
          owner.apiVersion.startsWith('apps/') && owner.kind in ['ReplicaSet', 'DaemonSet'])
  validations:
    - expression: >-
        variables.terminal || (variables.catalogPod && has(oldObject.metadata.deletionTimestamp))
      message: opmedic may not delete a live pod
      reason: Forbidden
    - expression: variables.catalogPod || variables.disposable
      message: opmedic may delete a finished pod only if it belongs to a catalog, a ReplicaSet or a DaemonSet
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: opmedic-configmaps
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
        operations: [DELETE]
  matchConditions:
    - name: opmedic-accounts
      expression: |-
        request.userInfo.username.startsWith('system:serviceaccount:opmedic:') ||
        request.userInfo.username.matches(
          '^system:serviceaccount:[^:]+:(explain-operator|opmedic-standalone|place-catalog-pods|release-leader-lock|replace-catalog-pod|reset-subscription-status|retry-bundle-unpack)$') ||
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*repair') &&
        authorizer.group('opmedic').resource('admission-policies').check('obey').allowed() &&
        !authorizer.group('opmedic').resource('admission-policies').check('any-other').allowed()
  variables:
    - name: owners
      expression: oldObject.metadata.?ownerReferences.orValue([])
    - name: namedAsLock
      expression: oldObject.metadata.name.endsWith('-lock')
    - name: bare
      expression: >-
        oldObject.metadata.?labels.orValue({}).all(key, key.startsWith('opmedic/')) &&
        oldObject.metadata.?annotations.orValue({}).all(key, key.startsWith('opmedic/'))
    - name: heldByPod
      expression: >-
        size(variables.owners) == 1 && variables.owners[0].apiVersion == 'v1' &&
        variables.owners[0].kind == 'Pod' && (variables.bare || variables.namedAsLock)
    - name: restoredLock
      expression: >-
        size(variables.owners) == 0 && variables.namedAsLock &&
        'velero.io/restore-name' in oldObject.metadata.?labels.orValue({})
    - name: leased
      expression: >-
        'control-plane.alpha.kubernetes.io/leader' in oldObject.metadata.?annotations.orValue({})
  validations:
    - expression: >-
        size(oldObject.?data.orValue({})) == 0 && size(oldObject.?binaryData.orValue({})) == 0
      message: opmedic may not delete a ConfigMap that holds data
      reason: Forbidden
    - expression: >-
        (variables.heldByPod || variables.restoredLock) && !variables.leased &&
        !oldObject.?immutable.orValue(false)
      message: opmedic may delete a ConfigMap only if it is a leader-for-life lock
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: opmedic-jobs
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["batch"]
        apiVersions: [v1]
        resources: [jobs]
        operations: [DELETE]
  matchConditions:
    - name: opmedic-accounts
      expression: |-
        request.userInfo.username.startsWith('system:serviceaccount:opmedic:') ||
        request.userInfo.username.matches(
          '^system:serviceaccount:[^:]+:(explain-operator|opmedic-standalone|place-catalog-pods|release-leader-lock|replace-catalog-pod|reset-subscription-status|retry-bundle-unpack)$') ||
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*repair') &&
        authorizer.group('opmedic').resource('admission-policies').check('obey').allowed() &&
        !authorizer.group('opmedic').resource('admission-policies').check('any-other').allowed()
  validations:
    - expression: >-
        oldObject.?status.?conditions.orValue([]).exists(condition,
          condition.type == 'Failed' && condition.status == 'True') &&
        oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.apiVersion == 'v1' && owner.kind == 'ConfigMap')
      message: opmedic may delete a Job only if it is a Failed unpack Job
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: opmedic-installplans
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["operators.coreos.com"]
        apiVersions: [v1alpha1]
        resources: [installplans]
        operations: [DELETE]
  matchConditions:
    - name: opmedic-accounts
      expression: |-
        request.userInfo.username.startsWith('system:serviceaccount:opmedic:') ||
        request.userInfo.username.matches(
          '^system:serviceaccount:[^:]+:(explain-operator|opmedic-standalone|place-catalog-pods|release-leader-lock|replace-catalog-pod|reset-subscription-status|retry-bundle-unpack)$') ||
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*repair') &&
        authorizer.group('opmedic').resource('admission-policies').check('obey').allowed() &&
        !authorizer.group('opmedic').resource('admission-policies').check('any-other').allowed()
  validations:
    - expression: oldObject.?status.?phase.orValue('') == 'Failed'
      message: opmedic may delete an InstallPlan only if it Failed
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: opmedic-pods
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  policyName: opmedic-pods
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: opmedic-configmaps
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  policyName: opmedic-configmaps
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: opmedic-jobs
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  policyName: opmedic-jobs
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: opmedic-installplans
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  policyName: opmedic-installplans
  validationActions: [Deny]
