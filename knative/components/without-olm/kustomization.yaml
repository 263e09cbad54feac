# Drops the functions, sources and Triggers that have no work on a cluster without OLM.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {labelSelector: opmedic/needs-olm=true}
    patch: "{$patch: delete, kind: any, metadata: {name: any}}"
  # After without-knative: the CronJob may no longer read what the other rules need.
  - target: {kind: CronJob}
    path: cronjob-functions.yaml
