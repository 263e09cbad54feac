from collections.abc import Iterator
from dataclasses import replace

from functions.core.model.findings import Finding, Link
from functions.core.model.rule import rule
from functions.core.operators import olm_messages
from functions.core.operators.allowances import MOMENT, START
from functions.core.operators.olm_messages import PlanError
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.csvs import COPY_LABEL, Csv
from functions.core.resources.operator_groups import OPERATOR_GROUP, OperatorGroup
from functions.operator_stuck import group_faults
from functions.operator_stuck.checks import GETS, LISTS, V0_OPERATORS, nudging, operator_check
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.install import Install

_BY_ITSELF = "OLM then goes on by itself."
_MISFITS = (
    "UnsupportedOperatorGroup",
    "InterOperatorGroupOwnerConflict",
    "CannotModifyStaticOperatorGroupProvidedAPIs",
)
_CSV_REASONS = ("NoOperatorGroup", "TooManyOperatorGroups", "NoTargetNamespaces")


@rule(
    EXPLAIN_OPERATOR,
    *V0_OPERATORS,
    gets=GETS,
    lists=LISTS,
    explains=(
        *("blocked-unpack", "blocked-install-plan", "inherited-approval", "unmet-requirement"),
        *("failing-operator-pod", "blocked-upgrade", "unexplained-operator"),
    ),
)
@operator_check
def operator_group(install: Install) -> Iterator[Finding]:
    groups = sorted(install.groups, key=lambda each: (each.age_order, each.name))
    if len(groups) > 1:
        yield _several(install, groups).affecting(install.everyone)
    elif groups:
        yield from (each.affecting(install.everyone) for each in _own_faults(install, groups[0]))
        yield from _misfits(install, groups[0])
        yield from _covered_by_a_copy(install)
    else:
        yield from (each.affecting(install.everyone) for each in _none(install))
        yield from _unseen_misfit(install)


def _on(group: OperatorGroup, install: Install, problem: str, says: str, remedy: str) -> Finding:
    return Finding(
        group, problem, says, remedy, chain=(*install.chain_to_csv, Link(group.ref, says))
    )


def _several(install: Install, groups: list[OperatorGroup]) -> Finding:
    return _on(
        groups[-1],
        install,
        f"Namespace {install.namespace} has {len(groups)} OperatorGroups, and OLM installs and "
        "upgrades nothing there until it has exactly one.",
        "; ".join(f"{each.name} {each.describe()}" for each in groups),
        "Keep the one whose targets the operators need, and delete the rest; the newest is "
        f"{groups[-1].name}. If a tool made it, remove it there too. {_BY_ITSELF}",
    )


def _none(install: Install) -> Iterator[Finding]:
    sub, csv, plan, namespace = install.subscription, install.csv, install.plan, install.namespace
    errors = (PlanError.NO_GROUP, PlanError.SEVERAL_GROUPS, PlanError.NO_ACCOUNT)
    said = csv.status.cause() if csv and csv.status.reason in _CSV_REASONS else ""
    if plan and plan.is_unfinished and olm_messages.plan_error_in(plan.error) in errors:
        said = plan.error
    is_proved = install.view.covers(OPERATOR_GROUP, namespace)
    is_silent = bool(sub and sub.has_status and not sub.state) and not any(
        each.status == "True" for each in install.operator.conditions
    )
    is_likely = is_silent and not install.view.was_refused(OPERATOR_GROUP, namespace)
    has_had_time = install.has_lasted(MOMENT if is_proved else START, install.operator.created)
    if not said and not ((is_proved or is_likely) and has_had_time):
        return
    lack = "no OperatorGroup" if is_proved or not said else "no usable OperatorGroup"
    # One finding for the namespace, however many wait there.
    subject = min(install.subscriptions, key=lambda each: each.name, default=install.operator)
    says = f"namespace {namespace} has {lack}"
    yield Finding(
        subject,
        problem=f"Namespace {namespace} has {lack}, so OLM installs nothing there.",
        evidence=says if is_proved or not said else f"{says}: {said}",
        remedy="Make sure that it has exactly one OperatorGroup: with no spec for an operator that "
        f"watches all namespaces, else with spec.targetNamespaces. {_BY_ITSELF}",
        chain=(*install.chain_to_csv, Link(NAMESPACE.ref("", namespace), f"has {lack}")),
        assumes_missing=() if said else ((OPERATOR_GROUP, namespace),),
    )


def _unseen_misfit(install: Install) -> Iterator[Finding]:
    csv = install.csv
    is_unseen = not install.view.covers(OPERATOR_GROUP, install.namespace)
    if csv and csv.status.reason in _MISFITS and is_unseen:
        yield Finding(
            csv,
            problem="This CSV does not fit the OperatorGroup of its namespace.",
            evidence=csv.status.cause(),
            remedy="Change the group's targets, or install the operator in another namespace. "
            f"{_BY_ITSELF} With the OperatorGroups to read, opmedic can say more.",
            chain=install.chain_to_csv,
        )


def _own_faults(install: Install, group: OperatorGroup) -> Iterator[Finding]:
    if not install.has_lasted(MOMENT, group.created):
        return
    plan, account, csv = install.plan, group.service_account, install.csv
    error = olm_messages.plan_error_in(plan.error) if plan and plan.is_unfinished else None
    if annotation := group_faults.bad_annotation(group):
        yield _on(
            *(group, install, "OLM cannot read this OperatorGroup, and stops without a word."),
            f"its annotation {annotation} is no Go duration",
            f"Write it with a unit of h, m or s, such as 10m, or remove it. {_BY_ITSELF}",
        )
    elif group_faults.lacks_its_account(group) or (account and error == PlanError.NO_ACCOUNT):
        yield _noticed_late(
            *(group, install, "OLM is to install as a service account that does not exist."),
            f"service account {account}, which spec.serviceAccountName names, does not exist",
            f"Make service account {account}, with a token Secret and the rights to install, or "
            "remove spec.serviceAccountName.",
        )
    elif group_faults.selects_nothing(group) or (csv and csv.status.reason == "NoTargetNamespaces"):
        yield _noticed_late(
            *(
                group,
                install,
                "This OperatorGroup selects no namespace, so no operator runs in it.",
            ),
            f"no namespace matches its selector {group.selector.describe()}",
            "Label the target namespaces, or mend spec.selector.",
        )
    elif plan and account and error == PlanError.NO_RIGHTS and _has_retried(install):
        yield _on(
            *(group, install, "The service account that OLM installs as lacks rights."),
            f"service account {account} is refused: {plan.error}",
            f"Grant {account} what is named, and all that the operator's own roles hold. "
            f"{_BY_ITSELF}",
        )


def _noticed_late(
    group: OperatorGroup, install: Install, problem: str, says: str, remedy: str
) -> Finding:
    """For a cure outside the group, which wakes neither the group nor its plan."""
    remedy += " OLM then goes on within about 5 minutes, or once you annotate the group and then "
    finding = _on(group, install, problem, says, f"{remedy}any plan that waits.")
    waiting = [install.plan] if install.plan and install.plan.is_unfinished else []
    return replace(finding, commands=tuple(map(nudging, [group, *waiting])))


def _has_retried(install: Install) -> bool:
    plan = install.plan
    return bool(plan and install.has_lasted(MOMENT, plan.created, plan.started))


def _misfits(install: Install, group: OperatorGroup) -> Iterator[Finding]:
    if not (csv := install.csv) or csv.phase == "Succeeded":
        return
    if csv.status.reason == "UnsupportedOperatorGroup":
        supported = [mode.type for mode in csv.install_modes if mode.is_supported]
        cure = "Set spec.targetNamespaces to fit"
        if supported == ["AllNamespaces"]:
            cure = "Remove spec.targetNamespaces and spec.selector"
        if lacking := [mode for mode in group.install_modes if mode not in supported]:
            yield _on(
                *(group, install, "This OperatorGroup asks for an install mode that a CSV lacks."),
                f"it {group.describe()}, which takes the install mode {lacking[0]}, but "
                f"{csv.name} supports only {', '.join(supported) or 'others'}; it says "
                f"{csv.status.cause()}",
                f"{cure}, if the other operators of the namespace allow it; else install this one "
                f"in a namespace of its own. {_BY_ITSELF}",
            )
    elif csv.status.reason == "InterOperatorGroupOwnerConflict":
        yield _on(
            *(group, install, "Two OperatorGroups share a target, and provide the same API."),
            "; ".join([*_rivals(install, group, csv), f"{csv.name} says {csv.status.cause()}"]),
            "Part the target namespaces of the two groups, or uninstall one of the operators. Keep "
            f"the CRDs: deleting one deletes its objects for both. {_BY_ITSELF}",
        )
    elif csv.status.reason == "CannotModifyStaticOperatorGroupProvidedAPIs":
        yield _on(
            *(group, install, "This OperatorGroup is static, and does not allow a CSV's APIs."),
            f"it provides {group.provided or 'no API'}, but {csv.name} owns "
            f"{', '.join(api.key for api in csv.owned_apis)}",
            "Install the operator in another namespace, or remove spec.staticProvidedAPIs. "
            f"{_BY_ITSELF}",
        )


def _covered_by_a_copy(install: Install) -> Iterator[Finding]:
    sub = install.subscription
    copy = sub.csv(sub.current_csv, install.view) if sub and not install.csv else None
    if sub and copy and copy.is_copy and install.has_lasted(START, sub.created):
        home = copy.labels.get(COPY_LABEL, "another namespace")
        says = f"{copy.name} is only a copy of the CSV in {home}"
        yield Finding(
            sub,
            problem="This operator serves the namespace already, through another OperatorGroup.",
            evidence=says,
            remedy=f"Delete this Subscription and use that install, or take {sub.namespace} out of "
            "the other group's targets. Deleting the copy does nothing: OLM makes it again.",
            chain=(*install.head, Link(copy.ref, says)),
        )


def _rivals(install: Install, group: OperatorGroup, csv: Csv) -> Iterator[str]:
    apis = {api.key for api in csv.owned_apis}
    return (
        f"it {group.describe()}, and OperatorGroup {other.namespace}/{other.name}, which "
        f"{other.describe()}, provides {', '.join(sorted(apis & other.provided_apis))} already"
        for other in install.view.list(OPERATOR_GROUP)
        if other.ref != group.ref and other.overlaps(group) and apis & other.provided_apis
    )
