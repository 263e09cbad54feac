"""The opmedic command."""
