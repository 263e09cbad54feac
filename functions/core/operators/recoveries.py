"""When a catalog or a Subscription is back, for the rules of several functions."""

from collections.abc import Callable

from functions.core.model.objects import Ref
from functions.core.model.recovery import Recovery, RecoveryState, pending, recovered, removed
from functions.core.model.view import View
from functions.core.operators.olm_messages import conflict_in
from functions.core.resources.catalogs import CATALOG_LABEL, CATALOG_SOURCE, CatalogSource, pods_of
from functions.core.resources.csvs import CSV
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.pods import POD, Pod
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription

_HOLD_UPS = ("BundleUnpackFailed", "InstallPlanFailed", "ResolutionFailed", "BundleUnpacking")


def catalog_serves(
    ref: Ref[CatalogSource],
    view: View,
    is_up_to_date: Callable[[Pod, CatalogSource], bool] = lambda *_: True,
) -> RecoveryState:
    source = view.get(ref)
    if not source or source.is_being_deleted:
        return removed(ref)
    # A polling catalog's update pod has the label with no value, and serves nobody.
    pods = [pod for pod in pods_of(ref, view) if pod.labels.get(CATALOG_LABEL)]
    pods = [pod for pod in pods if not pod.is_being_deleted and is_up_to_date(pod, source)]
    if not pods:
        return pending(f"OLM has not created a new pod for catalog {ref.name}")
    ready = next((pod for pod in pods if pod.phase == "Running" and pod.shows("Ready")), None)
    if not ready:
        return pending(_why_not_ready(max(pods, key=lambda pod: pod.age_order)))
    if source.connection_state not in ("", "READY"):
        return pending(
            f"pod {ready.name} is Ready, but OLM's connection is {source.connection_state}"
        )
    return recovered(f"pod {ready.name} is Ready and serves the catalog")


def _why_not_ready(pod: Pod) -> str:
    scheduled = pod.condition("PodScheduled")
    causes = [
        pod.status.reason,
        scheduled.reason if scheduled.status == "False" else "",
        *(container.waiting.reason for container in pod.init_containers + pod.containers),
    ]
    why = next(filter(None, causes), "")
    return f"pod {pod.name} is {pod.phase or 'Pending'} and not Ready{f' ({why})' if why else ''}"


def operator_is_installed(ref: Ref[Subscription], view: View) -> RecoveryState:
    subscription = view.get(ref)
    if not subscription or subscription.is_being_deleted:
        return removed(ref)
    for type_ in filter(subscription.shows, _HOLD_UPS):
        if not _is_about_a_gone_csv(subscription, type_, view):
            cause = subscription.condition(type_).reason
            return pending(f"the Subscription shows {type_}{f' ({cause})' if cause else ''}")
    if not (name := subscription.current_csv):
        return pending("OLM has not chosen a CSV for the Subscription")
    csv = subscription.csv(name, view)
    if not csv and (plan := subscription.plan(view)) and plan.phase == "RequiresApproval":
        # An upgrade that waits for a person is no fault, as long as the last version runs.
        csv = subscription.csv(subscription.installed_csv, view)
        if not csv:
            return pending(f"plan {plan.name} waits for someone to approve it")
    if not csv:
        return pending(f"CSV {name} does not exist")
    if csv.phase != "Succeeded":
        cause = csv.status.reason
        return pending(f"CSV {csv.name} is {csv.phase or 'new'}{f' ({cause})' if cause else ''}")
    return recovered(f"CSV {csv.name} has Succeeded")


def _is_about_a_gone_csv(subscription: Subscription, type_: str, view: View) -> bool:
    """Resolution fails while one CSV replaces another, and OLM leaves that message behind."""
    conflict = conflict_in(subscription.condition(type_))
    names = conflict.installed_csvs if conflict else ()
    return any(not subscription.csv(name, view) for name in names)


CATALOG_SERVES = Recovery(CATALOG_SOURCE, catalog_serves, gets=(CATALOG_SOURCE,), lists=(POD,))
OPERATOR_IS_INSTALLED = Recovery(
    SUBSCRIPTION, operator_is_installed, gets=(SUBSCRIPTION, CSV, INSTALL_PLAN)
)
