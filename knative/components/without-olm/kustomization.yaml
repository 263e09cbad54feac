# Keeps only release_leader_lock, the one function that has work on a cluster without OLM.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {labelSelector: opmedic/needs-olm=true}
    patch: "{$patch: delete, kind: any, metadata: {name: any}}"
