apiVersion: v2
name: opmedic
description: Names why a Kubernetes operator is stuck, repairs what is safe, and reports the rest
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.22.0-0"
keywords: [operators, olm, knative]
