"""The sandbox's one failure, worded for the person at the terminal."""


class SandboxError(Exception):
    """The sandbox could not do what was asked; the message says why."""
