# Where catalog pods run. With every key commented out, opmedic places nothing.

# inheritFrom: olm/catalog-operator
# nodeSelector:
#   node-role.kubernetes.io/infra: ""
# tolerations:
#   - {key: node-role.kubernetes.io/infra, operator: Exists, effect: NoSchedule}
# architectures: [amd64]
# priorityClassName: system-cluster-critical
