"""A real Kubernetes cluster on this machine, in private namespaces. See docs/contributing.md."""

from tests.real.cluster.cluster import Cluster
from tests.real.cluster.waiting import condition, eventually

__all__ = ["Cluster", "condition", "eventually"]
