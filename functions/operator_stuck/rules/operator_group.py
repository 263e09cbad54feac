from collections.abc import Iterator
from dataclasses import dataclass, replace

from functions.core.model.findings import Facts, Finding, Link
from functions.core.model.objects import AnyRef, shortened
from functions.core.model.operators import (
    Stage,
    progressing,
)
from functions.core.model.rule import Context, Said
from functions.core.operators import olm_messages
from functions.core.operators.allowances import MOMENT, START
from functions.core.operators.olm_messages import PlanError
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.recognised import reason_of, with_recognised
from functions.core.operators.rule import operator_rule
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.csvs import COPY_LABEL, Csv
from functions.core.resources.install_plans import InstallPlan
from functions.core.resources.operator_groups import OPERATOR_GROUP, OperatorGroup
from functions.operator_stuck import group_faults
from functions.operator_stuck.commands import nudging
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_BY_ITSELF = "OLM then continues by itself."
_MISFITS = (
    "UnsupportedOperatorGroup",
    "InterOperatorGroupOwnerConflict",
    "CannotModifyStaticOperatorGroupProvidedAPIs",
)
_CSV_REASONS = ("NoOperatorGroup", "TooManyOperatorGroups", "NoTargetNamespaces")
_SOON = (
    "OLM then continues within about 5 minutes, or once you annotate the group and then any plan "
    "that waits."
)
# What each install mode takes.
_TARGETS = {
    "OwnNamespace": "{namespace} alone",
    "SingleNamespace": "one other namespace",
    "MultiNamespace": "several namespaces",
    "AllNamespaces": "nothing, which means all",
}
# By code: the problem, and the remedy.
_WORDS = {
    "several-groups": (
        "Namespace {namespace} has several OperatorGroups, and OLM installs and upgrades nothing "
        "there until it has exactly one.",
        "Keep the one whose targets the operators need, and delete the rest; the newest is "
        f"{{group}}. If a tool created it, remove it there too. {_BY_ITSELF}",
    ),
    "bad-duration": (
        "OLM cannot read this OperatorGroup, and stops without an error.",
        f"Write it with a unit of h, m or s, such as 10m, or remove it. {_BY_ITSELF}",
    ),
    "no-service-account": (
        "The service account that OLM must use for installs does not exist.",
        "Create service account {account}, with a token Secret and the rights to install, or "
        f"remove spec.serviceAccountName. {_SOON}",
    ),
    "no-targets": (
        "This OperatorGroup selects no namespace, so no operator runs in it.",
        f"Label the target namespaces, or fix spec.selector. {_SOON}",
    ),
    "account-lacks-rights": (
        "The service account that OLM uses for installs lacks permissions.",
        "Grant {account} the permissions that the error names, and all those in the operator's "
        f"own roles. {_BY_ITSELF}",
    ),
    "needs-all-namespaces": (
        "This OperatorGroup asks for an install mode that a CSV does not support.",
        "Remove spec.targetNamespaces and spec.selector, if the other operators of the namespace "
        f"allow it. Otherwise install this one in a namespace of its own. {_BY_ITSELF}",
    ),
    "unsupported-install-mode": (
        "This OperatorGroup asks for an install mode that a CSV does not support.",
        "Set spec.targetNamespaces to {fitting}, if the other operators of the namespace allow "
        f"it. Otherwise install this one in a namespace of its own. {_BY_ITSELF}",
    ),
    "api-in-two-groups": (
        "Two OperatorGroups share a target, and provide the same API.",
        "Give the two OperatorGroups different target namespaces, or uninstall one of the "
        f"operators. Keep the CRDs: deleting one deletes its objects for both. {_BY_ITSELF}",
    ),
    "static-group": (
        "This OperatorGroup is static, and does not allow a CSV's APIs.",
        f"Install the operator in another namespace, or remove spec.staticProvidedAPIs. "
        f"{_BY_ITSELF}",
    ),
}


@dataclass(frozen=True)
class GroupFacts(Facts):
    namespace: str
    groups: tuple[AnyRef, ...]  # the oldest first
    supported_modes: tuple[str, ...]  # of the CSV, if there is one


@operator_rule(EXPLAIN_OPERATOR, Stage.GROUP, only=OlmV0)
def operator_group(operator: OlmV0, context: Context) -> Iterator[Said]:
    groups = sorted(operator.groups, key=lambda each: (each.age_order, each.name))
    if len(groups) > 1:
        each_says = "; ".join(f"{each.name} {each.describe()}" for each in groups)
        says = f"there are {len(groups)} OperatorGroups: {each_says}"
        yield _on(groups[-1], operator, "several-groups", says).affecting(operator.everyone)
    elif groups:
        if fault := _own_fault(operator, groups[0]):
            is_new = groups[0].created and not operator.has_lasted(MOMENT, groups[0].created)
            passing = progressing("its OperatorGroup is faulty")
            yield passing if is_new else fault.affecting(operator.everyone)
        yield from _misfits(operator, groups[0])
        yield from _covered_by_a_copy(operator)
    else:
        yield from _none(operator)
        yield from _unseen_misfit(operator)


def _facts(operator: OlmV0) -> GroupFacts:
    groups = sorted(operator.groups, key=lambda each: (each.age_order, each.name))
    modes = operator.csv.install_modes if operator.csv else []
    supported = tuple(mode.type for mode in modes if mode.is_supported)
    return GroupFacts(operator.namespace, tuple(each.ref for each in groups), supported)


def _on(group: OperatorGroup, operator: OlmV0, code: str, says: str, quote: str = "") -> Finding:
    facts = _facts(operator)
    fitting = (words for mode, words in _TARGETS.items() if mode in facts.supported_modes)
    names = {"namespace": group.namespace, "group": group.name, "account": group.service_account}
    names["fitting"] = ", or to ".join(fitting).format(**names) or "what the CSV supports"
    problem, remedy = (each.format(**names) for each in _WORDS[code])
    quote = shortened(quote)
    chain = (*operator.chain, Link(group.ref, says, quote))
    return Finding(group, problem, says, remedy, code, facts, chain=chain, quote=quote)


def _none(operator: OlmV0) -> Iterator[Said]:
    sub, csv, plan, namespace = (
        operator.subscription,
        operator.csv,
        operator.plan,
        operator.namespace,
    )
    errors = (PlanError.NO_GROUP, PlanError.SEVERAL_GROUPS, PlanError.NO_ACCOUNT)
    said = csv.status.cause() if csv and csv.status.reason in _CSV_REASONS else ""
    if plan and plan.is_unfinished and olm_messages.plan_error_in(plan.error) in errors:
        said = plan.error
    is_proved = operator.view.covers(OPERATOR_GROUP, namespace)
    is_silent = bool(sub and sub.has_status and not sub.state) and not any(
        each.status == "True" for each in operator.root.conditions
    )
    is_likely = is_silent and not operator.view.was_refused(OPERATOR_GROUP, namespace)
    has_had_time = operator.has_lasted(MOMENT if is_proved else START, operator.root.created)
    if not said and not ((is_proved or is_likely) and has_had_time):
        yield from [progressing("its namespace has no OperatorGroup")] if is_proved else ()
        return
    lack = "no OperatorGroup" if is_proved or not said else "no usable OperatorGroup"
    yield Finding(
        # One finding for the namespace, however many wait there.
        min(operator.subscriptions, key=lambda each: each.name, default=operator.root),
        problem=f"Namespace {namespace} has {lack}, so OLM installs nothing there.",
        evidence=f"namespace {namespace} has {lack}",
        remedy="Make sure that it has exactly one OperatorGroup. Leave its spec empty if the "
        f"operator watches all namespaces. Otherwise set spec.targetNamespaces. {_BY_ITSELF}",
        code="no-group",
        facts=_facts(operator),
        chain=(*operator.chain, Link(NAMESPACE.ref("", namespace), f"has {lack}")),
        affects=operator.everyone,
        assumes_missing=() if said else ((OPERATOR_GROUP, namespace),),
        quote="" if is_proved else said,
    )


def _unseen_misfit(operator: OlmV0) -> Iterator[Finding]:
    csv = operator.csv
    is_unseen = not operator.view.covers(OPERATOR_GROUP, operator.namespace)
    if csv and csv.status.reason in _MISFITS and is_unseen:
        yield Finding(
            csv,
            problem="This CSV does not fit the OperatorGroup of its namespace.",
            evidence=reason_of(csv.status),
            remedy="Change the group's targets, or install the operator in another namespace. "
            f"{_BY_ITSELF} opmedic can say more if it can read the OperatorGroups.",
            code="unfitting-group",
            facts=_facts(operator),
            chain=operator.chain,
            quote=shortened(csv.status.message),
        )


def _own_fault(operator: OlmV0, group: OperatorGroup) -> Finding | None:
    account, csv = group.service_account, operator.csv
    plan = operator.plan if operator.plan and operator.plan.is_unfinished else None
    error = olm_messages.plan_error_in(plan.error) if plan else None
    if annotation := group_faults.bad_annotation(group):
        return _on(
            group, operator, "bad-duration", f"its annotation {annotation} is not a Go duration"
        )
    if group_faults.lacks_its_account(group) or (account and error == PlanError.NO_ACCOUNT):
        says = f"service account {account}, which spec.serviceAccountName names, does not exist"
        return _with_nudges(_on(group, operator, "no-service-account", says), plan)
    if group_faults.selects_nothing(group) or (csv and csv.status.reason == "NoTargetNamespaces"):
        says = f"no namespace matches its selector {group.selector.describe()}"
        return _with_nudges(_on(group, operator, "no-targets", says), plan)
    has_retried = plan and operator.has_lasted(MOMENT, plan.created, plan.started)
    if plan and account and error == PlanError.NO_RIGHTS and has_retried:
        says = with_recognised(f"service account {account} is refused", plan.error)
        return _on(group, operator, "account-lacks-rights", says, plan.error)
    return None


def _with_nudges(finding: Finding, plan: InstallPlan | None) -> Finding:
    """For a cure outside the group, which wakes neither the group nor its plan."""
    return replace(finding, commands=tuple(map(nudging, filter(None, [finding.subject, plan]))))


def _misfits(operator: OlmV0, group: OperatorGroup) -> Iterator[Finding]:
    if not (csv := operator.csv) or csv.phase == "Succeeded":
        return
    reason, message = csv.status.reason, csv.status.message
    if reason == "UnsupportedOperatorGroup":
        supported = _facts(operator).supported_modes
        if lacking := [mode for mode in group.install_modes if mode not in supported]:
            says = (
                f"it {group.describe()}, which needs the install mode {lacking[0]}, but "
                f"{csv.name} supports only {', '.join(supported) or 'others'}; it says {reason}"
            )
            needs_all = supported == ("AllNamespaces",)
            code = "needs-all-namespaces" if needs_all else "unsupported-install-mode"
            yield _on(group, operator, code, says, message)
    elif reason == "InterOperatorGroupOwnerConflict":
        says = "; ".join([*_rivals(operator, group, csv), f"{csv.name} says {reason}"])
        yield _on(group, operator, "api-in-two-groups", says, message)
    elif reason == "CannotModifyStaticOperatorGroupProvidedAPIs":
        owned = ", ".join(api.key for api in csv.owned_apis)
        says = f"it provides {group.provided or 'no API'}, but {csv.name} owns {owned}"
        yield _on(group, operator, "static-group", says)


def _covered_by_a_copy(operator: OlmV0) -> Iterator[Finding]:
    sub = operator.subscription
    copy = sub.csv(sub.current_csv, operator.view) if sub and not operator.csv else None
    if sub and copy and copy.is_copy and operator.has_lasted(START, sub.created):
        home = copy.labels.get(COPY_LABEL, "another namespace")
        says = f"{copy.name} is only a copy of the CSV in {home}"
        yield Finding(
            sub,
            problem="This operator serves the namespace already, through another OperatorGroup.",
            evidence=says,
            remedy=f"Delete this Subscription and use that install, or take {sub.namespace} out of "
            "the other group's targets. Deleting the copy does nothing: OLM recreates it.",
            code="served-by-another-group",
            facts=_facts(operator),
            chain=(*operator.head, Link(copy.ref, says)),
        )


def _rivals(operator: OlmV0, group: OperatorGroup, csv: Csv) -> Iterator[str]:
    apis = {api.key for api in csv.owned_apis}
    return (
        f"it {group.describe()}, and OperatorGroup {other.namespace}/{other.name}, which "
        f"{other.describe()}, provides {', '.join(sorted(apis & other.provided_apis))} already"
        for other in operator.view.list(OPERATOR_GROUP)
        if other.ref != group.ref and other.overlaps(group) and apis & other.provided_apis
    )
