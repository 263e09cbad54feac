"""A stand-in for Knative, routed by the manifests that a cluster would get."""
