"""The failures that opmedic expects, each with a message fit for its user."""

import traceback

from functions.core.model.masking import masked


class OpmedicError(Exception):
    def within(self, task: str) -> "OpmedicError":
        """An error of the same kind that says what it has prevented."""
        return type(self)(f"{task}: {self}")


class Bug(OpmedicError):
    @classmethod
    def of(cls, crash: Exception, what: str = "a bug in opmedic") -> "Bug":
        """Says where it happened. The crash's own text may quote an object, so it is left out."""
        where = traceback.extract_tb(crash.__traceback__)[-1]
        return cls(f"{what}: {type(crash).__name__} in {where.name}, line {where.lineno}")


class SettingsError(OpmedicError):
    """A setting, the kubeconfig or the placement policy is wrong."""


class ApiError(OpmedicError):
    """The API server did not do what it was asked."""

    def __init__(self, message: str = "") -> None:
        super().__init__(masked(message))  # a webhook or a proxy may have written it


class Unavailable(ApiError):
    """Unreachable, slow or overloaded. A write may have happened all the same."""


class TooSlow(Unavailable):
    """The answer did not come, or did not end, in time."""


class OutOfTime(Unavailable):
    """The deadline came before the request was sent."""


class Forbidden(ApiError):
    pass


class LoginFailed(ApiError):
    """A 401, even after the credential was renewed. Unlike a missing right, no rule can go on."""


class NotFound(ApiError):
    pass


class NotInstalled(ApiError):
    """A 404 that names no object: the server has no such kind, or a proxy answered."""


class Conflict(ApiError):
    """The object is no longer what was read."""


class Expired(ApiError):
    """A list's continue token is too old. `token`, if the server gave one, goes on from there."""

    def __init__(self, message: str, token: str = "") -> None:
        super().__init__(message)
        self.token = token


class UnreadableRecord(OpmedicError):
    """One of opmedic's Leases is damaged, or a later release wrote it."""


class Refusal(Exception):
    """A brake holds. That is an outcome, not an error."""
