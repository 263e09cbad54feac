"""Tells people what the other functions have recorded. It has no rules."""
