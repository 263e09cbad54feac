# Examples for the Prometheus Operator. Applied on their own, after the install.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: opmedic
resources:
  - pod-monitor.yaml
  - alerts.yaml
