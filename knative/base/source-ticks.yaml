# An ApiServerSource says nothing about what broke while it was down; the sweep finds that.
apiVersion: sources.knative.dev/v1
kind: PingSource
metadata:
  name: ticks
  namespace: opmedic
spec:
  schedule: "* * * * *"
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: opmedic}
