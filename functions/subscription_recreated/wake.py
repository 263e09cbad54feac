"""Which Subscriptions a plan's event concerns."""

from functions.core.cloud_event import Hint
from functions.core.errors import NotInstalled
from functions.core.kinds import SUBSCRIPTION
from functions.core.live import CachedView
from functions.core.model import Ref
from functions.core.rule import Concern


def subscriptions_of_plan(hint: Hint, view: CachedView, concern: Concern) -> list[Ref]:
    # The collector can delete a plan after the Subscription's own last event.
    if not hint.deleted:
        return []
    try:
        subscriptions = view.list(SUBSCRIPTION, hint.ref.namespace)
    except NotInstalled:
        return []
    # All of them: a plan can list the CSV of a Subscription that names another plan.
    return [each.ref for each in subscriptions]
