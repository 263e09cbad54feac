apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# The one place that sets the image, for every function, every overlay and the CronJob.
images:
  - name: opmedic
    newName: registry.example/opmedic
    newTag: 0.3.0

# `make manifests` writes this list and these files from charts/opmedic.
resources:
  - namespace.yaml
  - admission-deletes.yaml
  - admission-updates.yaml
  - broker.yaml
  - explain-operator.yaml
  - notify.yaml
  - place-catalog-pods.yaml
  - release-leader-lock.yaml
  - replace-catalog-pod.yaml
  - reset-subscription-status.yaml
  - retry-bundle-unpack.yaml
  - source-deployments.yaml
  - source-olm.yaml
  - source-pods.yaml
  - source-ticks.yaml

# A generated name ends in a hash of the content, so an edit rolls out new pods.
configMapGenerator:
  - name: opmedic-settings
    namespace: opmedic
    envs: [config/settings.env]
  - name: opmedic-placement
    namespace: opmedic
    files: [config/placement.yaml]
  # Where the functions announce. The address is that of Knative's default Broker class.
  - name: opmedic-broker
    namespace: opmedic
    literals:
      - brokerIngress=http://broker-ingress.knative-eventing.svc
      - brokerNamespace=opmedic
    options:
      labels: {app.kubernetes.io/component: source}
configurations:
  - config/name-references.yaml

labels:
  - pairs:
      app.kubernetes.io/part-of: opmedic
