"""An upgrade that has failed, or that something holds."""

from collections.abc import Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import change, edit, expect, wait_for
from functions.core.model.fixes import FixStep, Item
from functions.core.model.view import View
from functions.core.operators.olm_v0 import OlmV0
from functions.core.resources.csvs import OPERATOR_CONDITION, Csv
from functions.core.resources.subscriptions import Subscription
from functions.operator_stuck.fixes.reinstall import REMOVABLE_CAUSES
from functions.operator_stuck.install_steps import adopting, dropping, removing, waking

_BACK, _RETRY = "back", "retry"


@cure("failed-install-plan", *REMOVABLE_CAUSES, "unsupported-kind", proved=True)
def undo_the_failed_upgrade(case: Case) -> Iterator[FixStep]:
    sub = case.finding.subject
    if not isinstance(sub, Subscription) or not (versions := _old_and_new(sub, case.view)):
        return
    (old, new), plan = versions, sub.plan(case.view)
    if not plan or plan.csv_names != [new.name] or new.phase != "Pending":
        return  # other operators wait for the plan too, or the new version has begun to run
    goes_back = case.pick(
        "then",
        f"Go {_BACK} to {old.name} and hold the upgrade, or {_RETRY} it? It fails again unless "
        "you have removed its cause.",
        {_BACK: True, _RETRY: False},
        outline=f"Delete the plan and CSV {new.name}, and have OLM continue from {old.name}.",
    )
    yield adopting(sub, old)
    yield from _holding(sub) if goes_back else ()
    yield dropping(plan)
    yield from removing(new, "What the plan has changed so far, such as a CRD, stays changed.")
    yield from _reviving(old) if goes_back else ()
    yield waking(sub)


def _go_back(case: Case) -> Iterator[FixStep]:
    sub = case.operator.subscription if isinstance(case.operator, OlmV0) else None
    if not sub or not (versions := _old_and_new(sub, case.view)):
        return
    (old, new), plan = versions, sub.plan(case.view)
    if plan and plan.phase != "Complete":
        return
    if not {api.key for api in old.owned_apis} <= {api.key for api in new.owned_apis}:
        return  # the CRDs are the new version's, and may no longer serve what the old one needs
    yield adopting(sub, old)
    yield from _holding(sub)
    yield from removing(
        new,
        f"The operator may be down until {old.name} runs again. That version may not read data "
        f"that {new.name} has written, and gets the new version's CRDs.",
    )
    yield from _reviving(old)
    yield waking(sub)


# Only for faults that come with a version. The old one would not mend a node or a registry.
go_back_from_a_failing_pod = cure(
    "failing-operator-pod",
    "crashing",
    "panic",
    "broken-image",
    "wrong-flags",
    "missing-file",
    "missing-variable",
    "wrong-architecture",
    "cpu-too-old",
    "image-wrong-platform",
    "image-not-found",
    "image-name-invalid",
    "container-cannot-run",
    "probe-wrong-port",
    proved=True,
)(_go_back)
go_back_from_a_requirement = cure(
    "unmet-requirement",
    "requirement-missing",
    "crd-version-not-served",
    "cluster-too-old",
    "invalid-bundle",
    "api-removed",
    "api-not-served",
    "api-service-missing",
    "invalid-min-kube-version",
    proved=True,
)(_go_back)


def _remove_the_broken_version(case: Case) -> Iterator[FixStep]:
    operator = case.operator
    if not isinstance(operator, OlmV0) or not (old := operator.blocking_csv):
        return
    new, sub = operator.csv, operator.subscription
    if not new or not sub or (operator.plan and operator.plan.phase != "Complete"):
        return
    if all(each.is_met for each in new.requirements):  # else neither version would run
        yield from removing(old, f"Its pods stop, and the operator is down until {new.name} runs.")
        yield waking(sub)


# It is two CSVs of one package once OLM has tried to resolve the namespace again.
make_way_for_the_successor = cure("blocked-upgrade", "broken-predecessor", proved=True)(
    _remove_the_broken_version
)
make_way_among_two = cure("duplicate-csv", "two-csvs", proved=True)(_remove_the_broken_version)


@cure("blocked-upgrade", "held-by-override", proved=True)
def lift_the_override(case: Case) -> Iterator[FixStep]:
    csv, operator = case.finding.subject, case.operator
    if not isinstance(csv, Csv) or not isinstance(operator, OlmV0):
        return
    condition = case.view.get(OPERATOR_CONDITION.ref(csv.namespace, csv.replaces))
    if not condition or condition.upgradeable.status not in ("", "True"):
        return  # that would overrule the operator, which holds the upgrade too
    place = [each.type for each in condition.overrides].index("Upgradeable")
    override = ("spec", "overrides", Item("Upgradeable", "type", place))
    yield edit(
        condition,
        f"Have the override in OperatorCondition {condition.name} allow the upgrade.",
        change((*override, "status"), condition.override.status, "True"),
        loses=f"OLM then upgrades to {csv.name}. Whoever set the override did not want that yet.",
    )
    yield wait_for(csv.ref, f"Wait until {csv.name} runs.", expect("status.phase", "Succeeded"))
    if operator.subscription:  # it goes on showing ResolutionFailed
        yield waking(operator.subscription)


def _old_and_new(sub: Subscription, view: View) -> tuple[Csv, Csv] | None:
    """In the middle of an upgrade. OLM keeps the old CSV until the new one has Succeeded."""
    new = sub.csv(sub.current_csv, view)
    old = view.get(new.predecessor) if new else None
    if not new or not old or old.phase != "Replacing" or old.is_being_deleted:
        return None
    if new.converts or new.phase == "Succeeded" or len(sub.csvs_of_package(view)) > 2:
        return None
    return old, new


def _holding(sub: Subscription) -> Iterator[FixStep]:
    if not sub.is_manual:
        yield edit(
            sub,
            f"Make Subscription {sub.name} Manual, or OLM upgrades again at once. Every plan in "
            f"namespace {sub.namespace} then needs approval.",
            change("spec.installPlanApproval", sub.approval, "Manual"),
        )


def _reviving(old: Csv) -> Iterator[FixStep]:
    """OLM never moves a CSV back from Replacing, and no longer looks after its Deployment."""
    says = f"Set CSV {old.name} to Pending, so that OLM installs it again."
    yield edit(old, says, change("status.phase", "Replacing", "Pending"))
    yield wait_for(old.ref, f"Wait until {old.name} runs.", expect("status.phase", "Succeeded"))
