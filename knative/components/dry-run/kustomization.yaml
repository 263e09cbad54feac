# Decide and report, but change none of the user's objects.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: opmedic-settings
    namespace: opmedic
    behavior: merge
    literals: [OPMEDIC_DRY_RUN=true]
