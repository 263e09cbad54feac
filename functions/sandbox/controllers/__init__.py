"""Stand-ins for OLM, a kubelet and an operator: just enough for a repair to end in recovery."""
