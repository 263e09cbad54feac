# Where catalog pods run; docs/placement.md describes each key. With every key commented out,
# opmedic withdraws what it placed, and heeds only a CatalogSource's opmedic/architectures annotation.

# inheritFrom: olm/catalog-operator
# nodeSelector:
#   node-role.kubernetes.io/infra: ""
# tolerations:
#   - {key: node-role.kubernetes.io/infra, operator: Exists, effect: NoSchedule}
# architectures: [amd64]
# priorityClassName: system-cluster-critical
