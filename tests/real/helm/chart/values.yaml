image: ""
tls: {ca: "", crt: "", key: ""}
args: [--all-namespaces]
retries: 8  # of a request, as in kopf
setGroup: true
hostAliases: []
memory: 256Mi
probePort: 8080
rbac:
  verbs: [get, list, watch, patch]
  subjectNamespace: ""
webhook:
  serviceNamespace: ""
  selects: parcel
  failurePolicy: Fail
  coversPods: false
