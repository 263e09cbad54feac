image: ""
tls: {ca: "", crt: "", key: ""}
replicas: 1
args: [--all-namespaces]
setGroup: true
hostAliases: []
memory: 256Mi
probePort: 8080
rbac:
  verbs: [get, list, watch, patch]
  statusVerbs: [patch]
  subjectNamespace: ""
webhook:
  serviceNamespace: ""
  selects: parcel
  targetPort: 9443
  coversPods: false
