"""What the rules on Subscriptions ask about CSVs and plans."""

from datetime import datetime, timedelta

from functions.core.model.view import View
from functions.core.resources.install_plans import INSTALL_PLAN, InstallPlan
from functions.core.resources.subscriptions import Subscription, names

_FIRST_LOOK = timedelta(minutes=1)  # OLM acts on a new Subscription within seconds
_SAME_LOOK = timedelta(seconds=10)  # and writes what it misses within one or two


def idle_plans(subscription: Subscription, view: View) -> list[InstallPlan] | None:
    """None if its current CSV exists or is on its way. Else the status-less plans that list it."""
    if subscription.csv(subscription.current_csv, view):
        return None
    plans = _plans_of_current_csv(subscription, view)
    if any(plan.is_unfinished for plan in plans):
        return None
    # Again, and last: a plan that finished meanwhile has made the CSV.
    if subscription.csv(subscription.current_csv, view):
        return None
    return [plan for plan in plans if not plan.has_status]


def lost_csv(subscription: Subscription, view: View) -> str:
    """The CSV that was installed last, if the operator has none of its own left."""
    if subscription.csv(subscription.installed_csv, view):
        return ""
    # installedCSV lags behind a plan that has just finished.
    if any(plan.phase == "Complete" for plan in _plans_of_current_csv(subscription, view)):
        return subscription.current_csv
    return subscription.installed_csv


def never_had_its_csv(subscription: Subscription, now: datetime) -> bool:
    """Whether the CSV was missing from the Subscription's start. False if that is not known.

    OLM sets UpgradePending, with the time, when it first misses the CSV.
    """
    if subscription.state == "UpgradePending":
        missed = subscription.last_updated or now
    elif subscription.shows("InstallPlanMissing"):
        return False  # OLM has looked, and missed only the plan
    else:
        missed = now
    if not (created := subscription.created):
        return False
    plan_missed = subscription.condition("InstallPlanMissing").since
    if plan_missed and created <= plan_missed < missed - _SAME_LOOK:
        return False  # it had looked before, and the CSV was there
    return missed - created <= _FIRST_LOOK


def blocked_by(subscription: Subscription, view: View) -> tuple[str, ...]:
    """A namespace resolves as a whole: while that fails, none of its Subscriptions moves."""
    others = subscription.neighbours(view)
    failing = any(each.shows("ResolutionFailed") for each in (subscription, *others))
    return names(others) if failing else ()


def _plans_of_current_csv(subscription: Subscription, view: View) -> list[InstallPlan]:
    plans = view.list(INSTALL_PLAN, subscription.namespace)
    return [plan for plan in plans if subscription.current_csv in plan.csv_names]
