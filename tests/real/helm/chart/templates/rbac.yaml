apiVersion: v1
kind: ServiceAccount
metadata: {name: parcel, labels: {{ include "labels" . }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ .Release.Name }}-parcel, labels: {{ include "labels" . }}}
rules:
  - apiGroups: [{{ include "group" . }}]
    resources: [parcels]
    verbs: {{ toJson .Values.rbac.verbs }}
  - apiGroups: [{{ include "group" . }}]
    resources: [parcels/status]
    verbs: [patch]
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # Like many kopf operators, it may not watch namespaces and CRDs, and says so at each start.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ .Release.Name }}-parcel, labels: {{ include "labels" . }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}-parcel}
subjects:
  - kind: ServiceAccount
    name: parcel
    namespace: {{ .Values.rbac.subjectNamespace | default .Release.Namespace }}
