# A component of its own, so that the image is copied before the parent removes the Services.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - cronjob.yaml
replacements:
  - source:
      kind: Service
      name: release-leader-lock
      fieldPath: spec.template.spec.containers.0.image
    targets:
      - select: {kind: CronJob}
        fieldPaths: [spec.jobTemplate.spec.template.spec.containers.0.image]
