# For Kubernetes before 1.30, which has no ValidatingAdmissionPolicy v1.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {group: admissionregistration.k8s.io}
    patch: "{$patch: delete, kind: any, metadata: {name: any}}"
