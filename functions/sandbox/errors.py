"""The sandbox's failures, worded for the person at the terminal."""


class SandboxError(Exception):
    """The sandbox could not do what was asked; the message says why."""


class WaitedInVain(SandboxError):
    """A state did not come about in time."""
