"""opmedic behind the real Knative Serving and Eventing. See docs/contributing.md."""
