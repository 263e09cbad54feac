"""Subscriptions that OLM no longer moves forward."""
