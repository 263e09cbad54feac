{{- /*
What the API server lets opmedic's accounts change, whatever the code asks.
Whoever can set a CatalogSource's image or a Subscription's source owns the cluster.

Each policy lists parts of the object, as they are `now` and as they were. In each part every key
must be unchanged, `except` those named. So a field that a later OLM adds is refused too.

A policy sees the object after the mutating webhooks. The server notes in managedFields what the
request itself set before it calls them, so a label or annotation that is not noted there is theirs.
Even so, none may be removed, no label changed, and none touched that steers OLM or a deploy tool.
*/}}
{{- define "opmedic.webhooksKeys" -}}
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
{{- end }}
{{- if .Values.admissionPolicies.enabled }}
{{- $its := dict "root" . "file" "base/admission-updates.yaml" "operation" "UPDATE" }}

{{ include "opmedic.policy" (merge (dict "name" "opmedic-catalogsources" "group" "operators.coreos.com" "version" "v1alpha1" "resource" "catalogsources") $its) }}
  variables:
    {{- include "opmedic.webhooksKeys" . | nindent 4 }}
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

{{ include "opmedic.policy" (merge (dict "name" "opmedic-subscriptions" "group" "operators.coreos.com" "version" "v1alpha1" "resource" "subscriptions") $its) }}
  variables:
    {{- include "opmedic.webhooksKeys" . | nindent 4 }}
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

{{ include "opmedic.policy" (merge (dict "name" "opmedic-subscription-status" "group" "operators.coreos.com" "version" "v1alpha1" "resource" "subscriptions/status") $its) }}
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
{{- end }}
