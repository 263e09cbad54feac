# Scrapes each pod: the Service's URL would answer from any replica, and keep the function awake.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: opmedic
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: opmedic
  podMetricsEndpoints:
    # Knative's name for the container's port.
    - {port: user-port, path: /metrics}
