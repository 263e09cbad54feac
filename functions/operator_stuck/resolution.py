"""Whether a Subscription's ResolutionFailed still holds, and who is behind it.

OLM writes one message on all Subscriptions of a namespace, and clears it only after a whole pass.
"""

from functions.core.model.objects import AnyKind, Condition, Ref
from functions.core.operators import olm_messages
from functions.core.operators.allowances import DEADLINE, MOMENT
from functions.core.operators.olm_messages import INSTALLED_CSVS, Clash, Unsatisfiable
from functions.core.operators.olm_v0 import OlmV0, successor_of
from functions.core.resources.catalogs import CATALOG_SOURCE, CatalogSource
from functions.core.resources.csvs import CSV, Csv
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.records import EVENT
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription

# What these read, besides an operator's own objects.
GETS: tuple[AnyKind, ...] = (CATALOG_SOURCE,)
LISTS: tuple[AnyKind, ...] = (EVENT, INSTALL_PLAN)


def current_condition(operator: OlmV0, type_: str) -> Condition | None:
    """No pass runs while each Subscription waits for its plan, so what they show then is old."""
    sub = operator.subscription
    if not sub or not sub.shows(type_):
        return None
    if all(each.state == "UpgradePending" and each.plan_name for each in operator.subscriptions):
        return None
    return sub.condition(type_)


def failure(operator: OlmV0) -> Condition | None:
    condition = current_condition(operator, "ResolutionFailed") or _told_in_an_event(operator)
    return None if not condition or olm_messages.tells_of_a_race(condition) else condition


def _told_in_an_event(operator: OlmV0) -> Condition | None:
    """An old OLM has no such condition. Its Event is about the Namespace, and so in `default`."""
    sub = operator.subscription
    if not sub or sub.state or sub.current_csv or not operator.has_lasted(MOMENT, sub.created):
        return None
    events = [
        (seen, event.message)
        for event in operator.view.list(EVENT, "default")
        if (event.reason, event.about_name) == ("ResolutionFailed", sub.namespace)
        and (seen := event.last_seen)
        and not operator.has_lasted(2 * DEADLINE, seen)  # OLM tries every 15 minutes
    ]
    return Condition({"status": "True", "message": max(events)[1]}) if events else None


def blamed_catalogs(operator: OlmV0) -> list[Ref[CatalogSource]]:
    condition = failure(operator)
    named = olm_messages.failing_catalogs(condition) if condition else []
    return [CATALOG_SOURCE.ref(space, name) for space, name in named if name != INSTALLED_CSVS]


def answers_with_an_error(operator: OlmV0, catalog: CatalogSource) -> bool:
    """Long enough for OLM to have asked again since it last connected."""
    condition = failure(operator)
    return (
        bool(condition and olm_messages.tells_of_unreadable_content(condition))
        and catalog.ref in blamed_catalogs(operator)
        and operator.has_lasted(2 * DEADLINE, catalog.created, catalog.connection_changed)
    )


def own_error(operator: OlmV0) -> str:
    """What prevents resolution, if that is neither a conflict nor a catalog."""
    condition = failure(operator)
    if not condition or olm_messages.conflict_in(condition) or blamed_catalogs(operator):
        return ""
    is_graph = olm_messages.package_with_broken_graph(condition) is not None
    return "" if is_graph else condition.message or condition.type


def standing_conflict(operator: OlmV0) -> Unsatisfiable | None:
    """None too if the objects that it is about have changed since."""
    condition = failure(operator)
    conflict = olm_messages.conflict_in(condition) if condition else None
    if not conflict:
        return None
    named, view = involved(operator, conflict), operator.view
    if len(named) < len(conflict.subscriptions) and view.covers(SUBSCRIPTION, operator.namespace):
        return None
    if any(view.is_gone(CSV.ref(operator.namespace, name)) for name in conflict.installed_csvs):
        return None
    if conflict.unclaimed_csvs and conflict.clash != Clash.DEPENDENCY:
        return conflict if unclaimed_csv(operator, conflict) else None
    return None if any(_was_mended(each, conflict) for each in named) else conflict


def involved(operator: OlmV0, conflict: Unsatisfiable) -> list[Subscription]:
    """The oldest first."""
    named = (each for each in operator.subscriptions if each.name in conflict.subscriptions)
    return sorted(named, key=lambda each: (each.age_order, not each.installed_csv))


def unclaimed_csv(operator: OlmV0, conflict: Unsatisfiable) -> Csv | None:
    """Not one that is being installed or replaced: OLM says the same of those."""
    view = operator.view
    claimed = {name for s in operator.subscriptions for name in (s.installed_csv, s.current_csv)}
    for name in conflict.unclaimed_csvs:
        csv = view.get(CSV.ref(operator.namespace, name))
        if not csv or name in claimed or csv.is_being_deleted or successor_of(csv, view):
            continue
        plans = view.list(INSTALL_PLAN, operator.namespace)
        is_planned = any(plan.is_unfinished and name in plan.csv_names for plan in plans)
        if not is_planned and operator.has_lasted(MOMENT, csv.created):
            return csv
    return None


def lacks_its_catalog(operator: OlmV0) -> bool:
    """It does not exist, or OLM does not look where it is."""
    if not (sub := operator.subscription):
        return False
    said = olm_messages.missing_catalog(sub.condition("CatalogSourcesUnhealthy"))
    is_said = said == (sub.catalog.namespace, sub.source)
    if not (catalog := operator.view.get(sub.catalog)):
        return is_said or operator.view.is_gone(sub.catalog)
    is_elsewhere = catalog.namespace != sub.namespace
    return is_said and is_elsewhere and operator.has_lasted(MOMENT, catalog.created)


def _was_mended(sub: Subscription, conflict: Unsatisfiable) -> bool:
    asks_for = {
        Clash.NO_CATALOG: f"{sub.source} in namespace {sub.catalog.namespace}",
        Clash.NO_PACKAGE: sub.package,
        Clash.NO_CHANNEL: sub.channel,
        Clash.NO_STARTING_CSV: sub.starting_csv,
    }
    return asks_for.get(conflict.clash, conflict.about) != conflict.about
