{{- /*
What the API server lets opmedic's accounts delete, whatever the code asks.
RBAC cannot say this: it sees a verb and a resource, never the object's state.
*/}}
{{- if .Values.admissionPolicies.enabled }}
{{- $its := dict "root" . "file" "base/admission-deletes.yaml" "operation" "DELETE" }}

{{ include "opmedic.policy" (merge (dict "name" "opmedic-pods" "group" "" "version" "v1" "resource" "pods") $its) }}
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

{{ include "opmedic.policy" (merge (dict "name" "opmedic-configmaps" "group" "" "version" "v1" "resource" "configmaps") $its) }}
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

{{ include "opmedic.policy" (merge (dict "name" "opmedic-jobs" "group" "batch" "version" "v1" "resource" "jobs") $its) }}
  validations:
    - expression: >-
        oldObject.?status.?conditions.orValue([]).exists(condition,
          condition.type == 'Failed' && condition.status == 'True') &&
        oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.apiVersion == 'v1' && owner.kind == 'ConfigMap')
      message: opmedic may delete a Job only if it is a Failed unpack Job
      reason: Forbidden

{{ include "opmedic.policy" (merge (dict "name" "opmedic-installplans" "group" "operators.coreos.com" "version" "v1alpha1" "resource" "installplans") $its) }}
  validations:
    - expression: oldObject.?status.?phase.orValue('') == 'Failed'
      message: opmedic may delete an InstallPlan only if it Failed
      reason: Forbidden
{{- end }}
