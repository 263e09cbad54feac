# Written by `make manifests`. Do not edit.
- op: add
  path: /spec/jobTemplate/spec/template/spec/containers/0/args
  value:
  - --rule=blocked-install-plan
  - --rule=blocked-unpack
  - --rule=blocked-upgrade
  - --rule=failing-operator-pod
  - --rule=inherited-approval
  - --rule=operator-group
  - --rule=orphaned-webhook
  - --rule=rollout-deadlock
  - --rule=stalled-olm
  - --rule=stuck-extension
  - --rule=stuck-uninstall
  - --rule=unavailable-catalog
  - --rule=unexplained-operator
  - --rule=unmet-requirement
  - --rule=unresolvable-subscription
  - --rule=ownerless-leader-lock
  - --rule=stale-leader-lock
  - --rule=unreachable-leader
