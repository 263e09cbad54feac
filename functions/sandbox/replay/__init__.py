"""Recorded events: reading them, and playing them against the sandbox."""
