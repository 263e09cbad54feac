apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: parcels.{{ include "group" . }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: {{ include "group" . }}
  names: {kind: Parcel, plural: parcels}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
