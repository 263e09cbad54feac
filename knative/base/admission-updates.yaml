# Written by `make manifests`. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: opmedic-catalogsources
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["operators.coreos.com"]
        apiVersions: [v1alpha1]
        resources: [catalogsources]
        operations: [UPDATE]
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
    - name: sent
      expression: >-
        dyn(object.metadata).?managedFields.orValue([])
        .filter(entry, !(entry in dyn(oldObject.metadata).?managedFields.orValue([])))
        .map(entry, entry.?fieldsV1[?'f:metadata'].orValue({}))
    - name: steering
      expression: >-
        '^(olm[.]|opmedic/|app.kubernetes.io/instance$)|' +
        '(operatorframework|coreos|openshift|argoproj|fluxcd|helm|kubectl|applyset)[.]'
    - name: webhookLabels
      expression: >-
        object.metadata.?labels.orValue({}).filter(key,
          !(key in oldObject.metadata.?labels.orValue({})) && !key.matches(variables.steering) &&
          !variables.sent.exists(set, ('f:' + key) in set[?'f:labels'].orValue({})))
    - name: webhookAnnotations
      expression: >-
        object.metadata.?annotations.orValue({}).filter(key,
          !key.matches(variables.steering) &&
          !variables.sent.exists(set, ('f:' + key) in set[?'f:annotations'].orValue({})))
    - name: placement
      expression: "['nodeSelector', 'tolerations', 'affinity', 'priorityClassName']"
    # The CRDs of 2022 to 2024 fill in securityContextConfig when a placement creates grpcPodConfig.
    # A policy sees the object after that, and cannot tell the default from a value that was sent.
    - name: defaulted
      expression: >-
        !oldObject.?spec.?grpcPodConfig.hasValue() &&
        variables.placement.exists(key, key in object.?spec.?grpcPodConfig.orValue({}))
        ? ['securityContextConfig'] : []
    - name: parts
      expression: >-
        [
          {'now': dyn(object),
           'was': dyn(oldObject),
           'except': dyn(['metadata', 'spec'])},
          {'now': dyn(object.metadata),
           'was': dyn(oldObject.metadata),
           'except': dyn(['annotations', 'generation', 'labels', 'managedFields'])},
          {'now': dyn(object.metadata.?labels.orValue({})),
           'was': dyn(oldObject.metadata.?labels.orValue({})),
           'except': dyn(variables.webhookLabels)},
          {'now': dyn(object.metadata.?annotations.orValue({})),
           'was': dyn(oldObject.metadata.?annotations.orValue({})),
           'except': dyn(variables.webhookAnnotations)},
          {'now': dyn(object.?spec.orValue({})),
           'was': dyn(oldObject.?spec.orValue({})),
           'except': dyn(['grpcPodConfig'])},
          {'now': dyn(object.?spec.?grpcPodConfig.orValue({})),
           'was': dyn(oldObject.?spec.?grpcPodConfig.orValue({})),
           'except': dyn(variables.placement + variables.defaulted)}
        ]
  validations:
    - expression: >-
        variables.parts.all(part, [part.now, part.was].all(side, side.all(key,
          key in part.except ||
          (key in part.now && key in part.was && part.now[key] == part.was[key]))))
      message: opmedic may change only the four placement fields of spec.grpcPodConfig
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: opmedic-subscriptions
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["operators.coreos.com"]
        apiVersions: [v1alpha1]
        resources: [subscriptions]
        operations: [UPDATE]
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
    - name: sent
      expression: >-
        dyn(object.metadata).?managedFields.orValue([])
        .filter(entry, !(entry in dyn(oldObject.metadata).?managedFields.orValue([])))
        .map(entry, entry.?fieldsV1[?'f:metadata'].orValue({}))
    - name: steering
      expression: >-
        '^(olm[.]|opmedic/|app.kubernetes.io/instance$)|' +
        '(operatorframework|coreos|openshift|argoproj|fluxcd|helm|kubectl|applyset)[.]'
    - name: webhookLabels
      expression: >-
        object.metadata.?labels.orValue({}).filter(key,
          !(key in oldObject.metadata.?labels.orValue({})) && !key.matches(variables.steering) &&
          !variables.sent.exists(set, ('f:' + key) in set[?'f:labels'].orValue({})))
    - name: webhookAnnotations
      expression: >-
        object.metadata.?annotations.orValue({}).filter(key,
          !key.matches(variables.steering) &&
          !variables.sent.exists(set, ('f:' + key) in set[?'f:annotations'].orValue({})))
    - name: parts
      expression: >-
        [
          {'now': dyn(object),
           'was': dyn(oldObject),
           'except': dyn(['metadata'])},
          {'now': dyn(object.metadata),
           'was': dyn(oldObject.metadata),
           'except': dyn(['annotations', 'labels', 'managedFields'])},
          {'now': dyn(object.metadata.?labels.orValue({})),
           'was': dyn(oldObject.metadata.?labels.orValue({})),
           'except': dyn(variables.webhookLabels)},
          {'now': dyn(object.metadata.?annotations.orValue({})),
           'was': dyn(oldObject.metadata.?annotations.orValue({})),
           'except': dyn(['opmedic/unpack-retry'] + variables.webhookAnnotations)}
        ]
  validations:
    - expression: >-
        variables.parts.all(part, [part.now, part.was].all(side, side.all(key,
          key in part.except ||
          (key in part.now && key in part.was && part.now[key] == part.was[key]))))
      message: opmedic may change only the annotation opmedic/unpack-retry
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: opmedic-subscription-status
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["operators.coreos.com"]
        apiVersions: [v1alpha1]
        resources: [subscriptions/status]
        operations: [UPDATE]
  matchConditions:
    - name: opmedic-accounts
      expression: |-
        request.userInfo.username.startsWith('system:serviceaccount:opmedic:') ||
        request.userInfo.username.matches(
          '^system:serviceaccount:[^:]+:(explain-operator|opmedic-standalone|place-catalog-pods|release-leader-lock|replace-catalog-pod|reset-subscription-status|retry-bundle-unpack)$') ||
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*repair') &&
        authorizer.group('opmedic').resource('admission-policies').check('obey').allowed() &&
        !authorizer.group('opmedic').resource('admission-policies').check('any-other').allowed()
  # A write to /status cannot change the rest of the object.
  variables:
    - name: parts
      expression: >-
        [
          {'now': dyn(object.?status.orValue({})),
           'was': dyn(oldObject.?status.orValue({})),
           'except': dyn(['state', 'currentCSV', 'installedCSV', 'lastUpdated'])}
        ]
  validations:
    - expression: >-
        variables.parts.all(part, [part.now, part.was].all(side, side.all(key,
          key in part.except ||
          (key in part.now && key in part.was && part.now[key] == part.was[key]))))
      message: opmedic may change only state, currentCSV, installedCSV and lastUpdated in a status
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: opmedic-catalogsources
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  policyName: opmedic-catalogsources
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: opmedic-subscriptions
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  policyName: opmedic-subscriptions
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: opmedic-subscription-status
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  policyName: opmedic-subscription-status
  validationActions: [Deny]
