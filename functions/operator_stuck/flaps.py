"""A CSV that goes round: OLM reinstalls it, calls it Succeeded, and finds the same fault again.

Its phase at any one moment shows nothing, so this reads its history, which has the last 20 steps.
"""

from datetime import datetime

from functions.core.operators import olm_csv_messages
from functions.core.operators.allowances import DEADLINE, MOMENT, START, has_lasted
from functions.core.operators.olm_v0 import FALLS_OF_A_FLAP
from functions.core.resources.csvs import Csv, Transition


def endless_fall(csv: Csv, now: datetime) -> Transition | None:
    """Restarts of its pod look alike, but whether those are a fault is for the pod to show."""
    needed = FALLS_OF_A_FLAP - 1 if _history_is_crowded(csv) else FALLS_OF_A_FLAP
    falls = csv.falls[-needed:]
    times = [each.time for each in falls if each.time]
    if len(times) < needed or len({each.reason for each in falls}) > 1:
        return None
    if any(olm_csv_messages.tells_of_a_restart(each.message) for each in falls):
        return None
    period = (times[-1] - times[0]) / (needed - 1)
    # A person's edits to the Subscription make it fall too, but only as far as Pending.
    is_resync = falls[-1].reason == "APIServiceResourceIssue" and period < DEADLINE
    is_over = has_lasted(max(2 * MOMENT, 2 * period if is_resync else MOMENT), now, *times)
    return falls[-1] if (is_resync or period < START / 2) and not is_over else None


def _history_is_crowded(csv: Csv) -> bool:
    """The last minutes have pushed all older steps out, and a long round fits in only twice."""
    times = [each.time for each in csv.history if each.time]
    return bool(times and csv.created and times[-1] - times[0] < START < times[0] - csv.created)
