"""Which operators a fault affects, for a rule's `completes`."""

from dataclasses import replace

from functions.core.model.findings import Finding, Link
from functions.core.model.objects import AnyKind, AnyRef, Object
from functions.core.model.view import TolerantView, View
from functions.core.operators import olm_messages
from functions.core.operators.finders import OPERATOR_KINDS
from functions.core.resources.config_maps import ConfigMap
from functions.core.resources.csvs import CSV, owning_csv
from functions.core.resources.extensions import EXTENSION, EXTENSION_LABEL
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription
from functions.core.resources.workloads import DEPLOYMENT, WORKLOAD_KINDS

# What `through_catalog` lists, and what the two on workloads list.
CATALOG_LISTS: tuple[AnyKind, ...] = (SUBSCRIPTION,)
WORKLOAD_LISTS: tuple[AnyKind, ...] = (DEPLOYMENT, SUBSCRIPTION)
# What else their chain may have. A rule that repairs reads these for their opt-outs.
WORKLOAD_GETS: tuple[AnyKind, ...] = (CSV, EXTENSION)


def through_catalog(finding: Finding, view: TolerantView) -> Finding:
    """For a finding on a CatalogSource or on its pod: who uses it, and whom OLM says it blocks."""
    catalog = finding.budget_target
    name = catalog.namespace, catalog.name
    visible = view.list(SUBSCRIPTION)
    if not visible and not view.covers(SUBSCRIPTION):
        visible = view.list(SUBSCRIPTION, catalog.namespace)
    subscriptions = [
        each for each in visible if each.catalog == catalog or name in _blamed_by(each)
    ]
    lead = [Link(each.ref, each.describe()) for each in subscriptions[:1]]
    if finding.subject.ref != catalog:
        lead.append(Link(catalog, "waits for its pod"))
    return _led_by(lead, finding).affecting(each.ref for each in subscriptions)


def through_deployment(finding: Finding, view: TolerantView) -> Finding:
    return _through(finding.subject, finding, view)


def through_lock(finding: Finding, view: TolerantView) -> Finding:
    lock = finding.subject
    if not isinstance(lock, ConfigMap):
        return finding
    users = [d for d in view.list(DEPLOYMENT, lock.namespace) if lock.may_be_lock_of(d.name)]
    return _through(users[0], finding, view) if len(users) == 1 else finding


def operators_with(csv: AnyRef, view: View) -> list[Subscription]:
    subscriptions = view.list(SUBSCRIPTION, csv.namespace)
    return [each for each in subscriptions if csv.name in (each.installed_csv, each.current_csv)]


def _through(deployment: Object, finding: Finding, view: TolerantView) -> Finding:
    lead = []
    if extension := deployment.labels.get(EXTENSION_LABEL):
        lead.append(Link(EXTENSION.ref("", extension), "installed"))
    elif csv := owning_csv(deployment):
        lead += [Link(each.ref, each.describe()) for each in operators_with(csv, view)[:1]]
        lead.append(Link(csv, "installed"))
    operators = [link.ref for link in lead[:1]]
    if deployment.ref != finding.subject.ref:
        lead.append(Link(deployment.ref, "its pods wait for the lock"))
        operators = operators or [deployment.ref]  # OLM did not install it
    return _led_by(lead, finding).affecting(operators)


def _led_by(lead: list[Link], finding: Finding) -> Finding:
    """Unless its chain starts at an operator already."""
    first = finding.links[0].ref
    if first.kind in OPERATOR_KINDS and (first.kind not in WORKLOAD_KINDS or not lead):
        return finding
    own = {link.ref for link in finding.links}
    return replace(finding, chain=(*(each for each in lead if each.ref not in own), *finding.links))


def _blamed_by(subscription: Subscription) -> list[tuple[str, str]]:
    failure = subscription.condition("ResolutionFailed")
    return olm_messages.failing_catalogs(failure) if failure.status == "True" else []
