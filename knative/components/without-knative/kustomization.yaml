# One CronJob sweeps in place of the functions, and takes over their permissions.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - cronjob
patches:
  - target: {group: "(serving|eventing|sources).knative.dev"}
    patch: "{$patch: delete, kind: any, metadata: {name: any}}"
  - target: {labelSelector: app.kubernetes.io/component=source}
    patch: "{$patch: delete, kind: any, metadata: {name: any}}"
  - target: {kind: ServiceAccount, labelSelector: app.kubernetes.io/component!=cronjob}
    patch: "{$patch: delete, kind: any, metadata: {name: any}}"
  - target: {kind: "(Cluster)?RoleBinding"}
    patch: |
      - op: replace
        path: /subjects
        value: [{kind: ServiceAccount, name: repair, namespace: opmedic}]
