apiVersion: v1
kind: Namespace
metadata:
  name: opmedic
---
# Budgets and first-seen times are Leases in this namespace. Each function binds to this Role.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: leases
  namespace: opmedic
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create, update, delete]
