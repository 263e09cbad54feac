# Written by `make manifests`. Do not edit.
- op: add
  path: /spec/jobTemplate/spec/template/spec/containers/0/args/-
  value: --function=explain_operator
- op: add
  path: /spec/jobTemplate/spec/template/spec/containers/0/args/-
  value: --function=release_leader_lock
