"""An operator's state. It is healthy only if no stage has anything to say against that."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from functions.core.model.objects import AnyKind
from functions.core.model.operators import State
from functions.core.operators import olm_messages
from functions.core.operators.allowances import DEADLINE, MOMENT, START
from functions.core.operators.olm_messages import Clash
from functions.core.operators.olm_v1_messages import failing_cluster_catalog
from functions.core.operators.pod_faults import is_between_crashes
from functions.core.resources.catalogs import CATALOG_SOURCE
from functions.core.resources.cluster import NODE
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.csvs import CSV, Csv, Transition
from functions.core.resources.extensions import CLUSTER_CATALOG, Extension
from functions.core.resources.install_plans import INSTALL_PLAN, InstallPlan
from functions.core.resources.operator_groups import OPERATOR_GROUP
from functions.core.resources.pods import POD
from functions.core.resources.records import EVENT
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription
from functions.core.resources.workloads import DEPLOYMENT, JOB, Deployment
from functions.operator_stuck import catalog_health, group_faults, resolution, unpack_jobs
from functions.operator_stuck.install import Install

# All that judging a state may read.
GETS: tuple[AnyKind, ...] = (
    *(CSV, INSTALL_PLAN, CATALOG_SOURCE, DEPLOYMENT, CONFIG_MAP, NODE, CLUSTER_CATALOG),
)
LISTS: tuple[AnyKind, ...] = (
    *(SUBSCRIPTION, CSV, INSTALL_PLAN, CATALOG_SOURCE, OPERATOR_GROUP, DEPLOYMENT, JOB, POD, EVENT),
)

Verdict = tuple[State, str]
_WORST_FIRST = list(State)
_FALLS_OF_A_FLAP = 3


def judge(install: Install) -> Verdict:
    """The worst that any stage says, and of those the earliest."""
    healthy = (State.HEALTHY, "")
    return min(_verdicts(install), key=lambda each: _WORST_FIRST.index(each[0]), default=healthy)


def is_flapping(csv: Csv, install: Install) -> bool:
    """A pod in a crash loop can be Ready between its crashes, and its CSV Succeeded."""
    falls = [each.time for each in csv.history if each.reason == "ComponentUnhealthy"]
    recent = [time for time in falls if not install.has_lasted(3 * DEADLINE, time)]
    return len(recent) >= _FALLS_OF_A_FLAP and not install.has_lasted(START, *recent)


def endless_fall(csv: Csv, install: Install) -> Transition | None:
    """OLM reinstalls it, calls it Succeeded, and finds the same fault again, within seconds."""
    falls = csv.falls[-_FALLS_OF_A_FLAP:]
    times = [each.time for each in falls if each.time]
    is_fast = len(times) == _FALLS_OF_A_FLAP and times[-1] - times[0] < START
    still_falls = is_fast and not install.has_lasted(2 * MOMENT, *times)
    return falls[-1] if still_falls and len({each.reason for each in falls}) == 1 else None


def crashes_on(deployment: Deployment, install: Install) -> bool:
    """Pods are read only where the Deployment has just come back, so that health stays cheap."""
    since = deployment.condition("Available").since
    is_back = since and not install.has_lasted(DEADLINE + MOMENT, since)
    if not is_back or not install.has_lasted(START, deployment.created):
        return False
    return any(is_between_crashes(pod, install.now) for pod in deployment.pods(install.view))


def approved_twin(plan: InstallPlan, install: Install) -> InstallPlan | None:
    """A plan for the same CSVs that was approved before OLM had given it a status."""
    plans = install.view.list(INSTALL_PLAN, install.namespace)
    idle = (each for each in plans if each.is_approved and not each.has_status)
    return next((each for each in idle if set(each.csv_names) == set(plan.csv_names)), None)


def _verdicts(install: Install) -> Iterator[Verdict]:
    if install.operator.is_being_deleted:
        yield _for_a_while(install, "being deleted", START, install.operator.deletion_time)
    elif install.extension:
        yield from _extension(install, install.extension)
    else:
        yield from _groups(install)
        if sub := install.subscription:
            yield from _catalogs(install, sub)
            yield from _resolution(install)
            yield from _unpacking(install, sub)
            yield from _plan(install, sub)
            yield from _upgrade(install, sub)
        if install.csv:
            yield from _csv(install, install.csv)


def _for_a_while(
    install: Install, why: str, allowance: timedelta, *since: datetime | None
) -> Verdict:
    return State.STUCK if install.has_lasted(allowance, *since) else State.PROGRESSING, why


def _unseen(kind: AnyKind) -> Verdict:
    return State.UNKNOWN, f"its {kind.name} cannot be read, or is not in the input"


def _groups(install: Install) -> Iterator[Verdict]:
    groups, created = install.groups, install.operator.created
    if len(groups) > 1:
        yield State.STUCK, "its namespace has several OperatorGroups"
    elif groups and group_faults.is_faulty(groups[0]):
        yield _for_a_while(install, "its OperatorGroup is faulty", MOMENT, groups[0].created)
    elif not groups and install.view.covers(OPERATOR_GROUP, install.namespace):
        yield _for_a_while(install, "its namespace has no OperatorGroup", MOMENT, created)


def _catalogs(install: Install, sub: Subscription) -> Iterator[Verdict]:
    if resolution.lacks_its_catalog(install):
        yield _for_a_while(install, f"OLM finds no catalog {sub.source}", MOMENT, sub.created)
    blamed, is_said = resolution.blamed_catalogs(install), sub.shows("CatalogSourcesUnhealthy")
    for ref in dict.fromkeys([*blamed, sub.catalog]):
        catalog = install.view.get(ref)
        if catalog and catalog_health.shows_trouble(catalog):
            is_down = catalog_health.is_down(catalog, install.view, install.now)
            yield State.STUCK if is_down else State.PROGRESSING, f"catalog {ref.name} is not READY"
        elif catalog and resolution.answers_with_an_error(install, catalog):
            yield State.STUCK, f"catalog {ref.name} answers with an error"
        elif not catalog and (ref in blamed or is_said) and not install.view.is_gone(ref):
            yield _unseen(CATALOG_SOURCE)


def _resolution(install: Install) -> Iterator[Verdict]:
    if not (failure := resolution.failure(install)):
        return
    if conflict := resolution.standing_conflict(install):
        named = resolution.involved(install, conflict)
        if conflict.clash == Clash.NO_CATALOG and named:
            catalog = install.view.get(named[0].catalog)
            if catalog and catalog_health.is_starting(catalog, install.view, install.now):
                yield State.PROGRESSING, f"catalog {catalog.name} is starting"
                return
            if named[0].created and not install.has_lasted(MOMENT, named[0].created):
                yield State.PROGRESSING, f"OLM finds no catalog {named[0].source}"
                return
        yield State.STUCK, "resolution fails"
    elif olm_messages.package_with_broken_graph(failure) is not None or not (
        olm_messages.conflict_in(failure) or resolution.blamed_catalogs(install)
    ):
        yield State.STUCK, "resolution fails"


def _unpacking(install: Install, sub: Subscription) -> Iterator[Verdict]:
    if unpack_jobs.standing_failure(install):
        yield State.STUCK, "a bundle or its plan has failed"
    elif unpack_jobs.is_unpacking(install):
        why = "a bundle is being unpacked"
        if jobs := unpack_jobs.awaited_jobs(install):
            is_late = any(unpack_jobs.is_overdue(job, install) for job in jobs)
            yield State.STUCK if is_late else State.PROGRESSING, why
        elif not install.csv or install.plan:
            yield _for_a_while(install, why, DEADLINE + MOMENT, sub.created, sub.last_updated)
        elif not install.view.covers(JOB, sub.catalog.namespace):
            yield _unseen(JOB)


def _plan(install: Install, sub: Subscription) -> Iterator[Verdict]:
    plan, csv, view = install.plan, install.csv, install.view
    if unpack_jobs.is_unpacking(install):
        return
    if plan and plan.awaits_approval:
        if not sub.is_manual:
            yield State.STUCK, f"it is Automatic, but plan {plan.name} waits for approval"
        elif approved_twin(plan, install):
            yield State.STUCK, "the plan that was approved never runs"
        else:
            yield State.WAITING, f"plan {plan.name} waits for approval"
    elif plan and plan.phase == "Failed":
        yield State.STUCK, f"plan {plan.name} has failed"
    elif plan and plan.is_unfinished:
        why = f"plan {plan.name} is {plan.phase}"
        since = [plan.started or sub.last_updated, *(group.updated for group in install.groups)]
        yield _for_a_while(install, why, START, plan.created, *since)
    elif not csv or sub.current_csv not in ("", csv.name, csv.replaces):
        if sub.current_csv and not view.covers(CSV, install.namespace) and not _is_pending(install):
            yield _unseen(CSV)
        elif sub.plan_name and not plan and not view.covers(INSTALL_PLAN, install.namespace):
            yield _unseen(INSTALL_PLAN)
        else:
            yield _not_installed(install, sub)


def _upgrade(install: Install, sub: Subscription) -> Iterator[Verdict]:
    if sub.state == "UpgradeAvailable" and not (install.plan or unpack_jobs.is_unpacking(install)):
        why = "its channel has a newer version (UpgradeAvailable), but OLM makes no plan for it"
        yield _for_a_while(install, why, 2 * DEADLINE, sub.created, sub.last_updated)


def _is_pending(install: Install) -> bool:
    """With its plan unseen, that is what there is to know about."""
    sub = install.subscription
    return bool(sub and sub.state == "UpgradePending" and not install.plan)


def _not_installed(install: Install, sub: Subscription) -> Verdict:
    """Its time starts anew when something that it has waited for is mended."""
    catalogs = filter(
        None, map(install.view.get, [sub.catalog, *resolution.blamed_catalogs(install)])
    )
    since = [sub.created, sub.last_updated, install.plan.created if install.plan else None]
    since += [each.connection_changed for each in catalogs]
    since += [group.created for group in install.groups]
    return _for_a_while(install, f"{sub.current_csv or 'it'} is not installed", START, *since)


def _csv(install: Install, csv: Csv) -> Iterator[Verdict]:
    if csv.is_being_deleted:
        yield _for_a_while(install, f"{csv.name} is being deleted", START, csv.deletion_time)
        return
    if fall := endless_fall(csv, install):
        yield State.STUCK, f"{csv.name} keeps falling back from Succeeded: {fall.cause()}"
    if csv.phase != "Succeeded":
        # A requirement just met is progress, as is a Deployment that is new or has just come up.
        since = [csv.unsettled_since, csv.supplied, *(each.created for each in install.deployments)]
        since += [d.condition("Available").since for d in install.deployments if d.is_available]
        yield _for_a_while(install, f"{csv.name}: {csv.describe()}", START, *since)
        return
    if is_flapping(csv, install):
        yield State.PROGRESSING, f"{csv.name} keeps falling back from Succeeded"
    if len(install.deployments) < len(install.deployment_names):
        is_gone = install.view.covers(DEPLOYMENT, install.namespace)
        yield (State.STUCK, "its Deployment is gone") if is_gone else _unseen(DEPLOYMENT)
    yield from _deployments(install)


def _deployments(install: Install) -> Iterator[Verdict]:
    if not install.deployments and not install.view.covers(DEPLOYMENT, install.namespace):
        yield _unseen(DEPLOYMENT)
    for each in install.deployments:
        if not each.is_settled:
            why = f"Deployment {each.name}: {each.describe()}"
            allowance = DEADLINE if each.is_available else START
            if each.is_past_its_deadline:
                yield State.STUCK, why
            else:
                yield _for_a_while(install, why, allowance, each.unsettled_since)
        elif crashes_on(each, install):
            yield State.STUCK, f"a pod of Deployment {each.name} keeps crashing"


def _extension(install: Install, extension: Extension) -> Iterator[Verdict]:
    progress = extension.progress
    if extension.is_unseen:
        yield _for_a_while(install, "OLM has not looked at its spec", START, extension.edited)
    elif extension.is_terminal:
        yield State.STUCK, progress.reason
    elif extension.is_failing:
        # The condition's own time does not date the failure.
        name = failing_cluster_catalog(progress.message)
        catalog = install.view.get(CLUSTER_CATALOG.ref("", name))
        since = [catalog.created, catalog.condition("Serving").since] if catalog else []
        yield _for_a_while(install, progress.reason, START, extension.created, *since)
    elif not extension.shows("Installed") or progress.reason == "RollingOut":
        since = [extension.created, extension.edited, progress.since]
        yield _for_a_while(install, "it is being installed", DEADLINE, *since)
    if extension.shows("Installed"):
        yield from _deployments(install)
        if not install.deployments and install.view.covers(DEPLOYMENT, install.namespace):
            installed = extension.condition("Installed").since
            yield _for_a_while(install, "it has no Deployment", START, extension.created, installed)
