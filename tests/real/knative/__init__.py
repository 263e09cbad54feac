"""opmedic behind the real Knative Serving and Eventing. See docs/real-cluster.md."""
