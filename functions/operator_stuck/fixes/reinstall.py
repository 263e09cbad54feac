"""Adopting a CSV, or installing the same version again. CRDs and their objects stay."""

from collections.abc import Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import expect, wait_for
from functions.core.model.fixes import FixStep
from functions.core.operators.olm_v0 import OlmV0
from functions.core.resources.csvs import Csv
from functions.core.resources.subscriptions import Subscription, names
from functions.operator_stuck import resolution
from functions.operator_stuck.install_steps import (
    adopting,
    dropping,
    pinning,
    planning_again,
    removing,
)
from functions.operator_stuck.offers import package_of


@cure(
    "unmet-requirement", "account-missing", "account-lacks-rights", "own-crd-missing", proved=True
)
def reinstall_the_csv(case: Case) -> Iterator[FixStep]:
    operator, csv = case.operator, case.finding.subject
    if not isinstance(operator, OlmV0) or not (sub := operator.subscription):
        return
    is_alone = names(sub.csvs_of_package(case.view)) == (csv.name,)
    if not isinstance(csv, Csv) or not is_alone or csv.converts or sub.current_csv != csv.name:
        return
    # Once the CSV is gone, only a catalog and a namespace that work bring the operator back.
    catalog, plan = case.view.get(sub.catalog), operator.plan
    if not (catalog and catalog.is_connected) or (plan and plan.phase != "Complete"):
        return
    is_unresolved = resolution.standing_conflict(operator) or resolution.blamed_catalogs(operator)
    if is_unresolved or sub.shows("BundleUnpackFailed"):
        return
    package = package_of(sub, case.view)
    channel = package.channel(sub.channel) if package else None
    if package and not (channel and channel.has(csv.name)):
        return
    unknown = "" if package else f" It stays down if catalog {sub.source} no longer has it."
    yield from pinning(sub, csv.name)
    yield from removing(csv, f"The operator is down until OLM has installed it again.{unknown}")
    yield from _planning_once_it_is_missed(sub)


# Why a plan can fail, where the same version may install once the cause is removed.
REMOVABLE_CAUSES = (
    "no-operator-group",
    "several-operator-groups",
    "no-service-account",
    "conversion-webhook",
    "invalid-object",
    "stored-version",
    "missing-api",
    "forbidden",
    "refused",
    "plan-failed",
)


@cure("failed-install-plan", *REMOVABLE_CAUSES, proved=True)
def run_the_install_again(case: Case) -> Iterator[FixStep]:
    """For a first install. upgrades.py has the plan that was to replace a version."""
    sub, view = case.finding.subject, case.view
    if not isinstance(sub, Subscription) or not (plan := sub.plan(view)):
        return
    csv = sub.csv(sub.current_csv, view)
    others = [each for each in sub.csvs_of_package(view) if each.name != sub.current_csv]
    if others or plan.csv_names != [sub.current_csv]:
        return
    if csv and (csv.phase != "Pending" or csv.converts or view.get(csv.predecessor)):
        return
    case.ask(
        "then",
        "The plan will fail again unless you have fixed its cause. Have you fixed it?",
        ["retry"],
        hint="If you have, answer retry.",
    )
    if sub.installed_csv:
        yield from pinning(sub, sub.current_csv)
    yield dropping(plan)
    if csv:
        yield from removing(
            csv, "The objects that the plan created for it are deleted and recreated."
        )
    yield from _planning_once_it_is_missed(sub)


@cure("missing-csv", "csv-deleted", proved=True)
def install_the_deleted_csv(case: Case) -> Iterator[FixStep]:
    sub = case.finding.subject
    if isinstance(sub, Subscription) and not sub.csvs_of_package(case.view):
        yield from pinning(sub, sub.current_csv)
        yield from _planning_once_it_is_missed(sub)


@cure("orphan-csv", "not-referenced", "left-replacing", proved=True)
def adopt_the_csv(case: Case) -> Iterator[FixStep]:
    """The rule's own repair, for a person to approve where it only reports."""
    sub = case.finding.subject
    if isinstance(sub, Subscription):
        yield from (adopting(sub, csv) for csv in sub.csvs_of_package(case.view))


def _planning_once_it_is_missed(sub: Subscription) -> Iterator[FixStep]:
    says = f"Wait until Subscription {sub.name} notices that its CSV is gone."
    yield wait_for(sub.ref, says, expect("status.state", "UpgradePending"))
    yield planning_again(sub)
