"""How long a state is normal. Each is judged from the objects' own times."""

from datetime import datetime, timedelta

# For OLM to react, or for the next object of one `kubectl apply`.
MOMENT = timedelta(minutes=1)
# For a pull and a start, a plan, or a step of a CSV.
START = timedelta(minutes=5)
# OLM's deadline for an unpack Job, and Kubernetes's for a rollout.
DEADLINE = timedelta(minutes=10)


def has_lasted(allowance: timedelta, now: datetime, *times: datetime | None) -> bool:
    """Since the latest of these times. With none, nothing shows that it has."""
    known = [time for time in times if time]
    return bool(known) and now - max(known) >= allowance
