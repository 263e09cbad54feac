apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# The one place that sets the image, for every function, every overlay and the CronJob.
images:
  - name: opmedic
    newName: registry.example/opmedic
    newTag: 0.1.0

resources:
  - namespace.yaml
  - broker.yaml
  - source-pods.yaml
  - source-olm.yaml
  - source-ticks.yaml
  - replace-catalog-pod.yaml
  - release-leader-lock.yaml
  - reset-subscription-status.yaml
  - place-catalog-pods.yaml
  - retry-bundle-unpack.yaml
  - admission-deletes.yaml
  - admission-updates.yaml

# A generated name ends in a hash of the content, so an edit rolls out new pods.
configMapGenerator:
  - name: opmedic-settings
    namespace: opmedic
    envs: [config/settings.env]
  - name: opmedic-placement
    namespace: opmedic
    files: [config/placement.yaml]
configurations:
  - config/name-references.yaml

labels:
  - pairs:
      app.kubernetes.io/part-of: opmedic
