"""A local control plane and stand-ins for Knative and OLM, for the demo and the tests only."""
