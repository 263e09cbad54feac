"""How a report went, as the HTTP status that both hosts count their work under."""

from functions.core.hosts.service import RunReport
from functions.core.model.errors import Bug, Forbidden, LoginFailed, OpmedicError, Unavailable

_CODES = (Unavailable, 503), (Forbidden, 403), (LoginFailed, 403), (Bug, 500), (Exception, 422)


def status_of(report: RunReport) -> tuple[int, OpmedicError | None]:
    """With the error that decided it."""
    if report.repairs:  # what failed beside them is in the log, and the next sweep's to retry
        return 200, None
    for kind, code in _CODES:
        for error in report.errors:
            if isinstance(error, kind):
                return code, error
    return 204, None
