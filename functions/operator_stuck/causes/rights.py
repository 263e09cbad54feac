"""A right that an operator lacks, and the binding or role at fault."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from functions.core.model.findings import Facts, Finding, Link
from functions.core.model.objects import AnyRef
from functions.core.model.sentences import some
from functions.core.operators.accounts import Account, Flaw, Grant, NearMiss
from functions.core.operators.allowances import MOMENT
from functions.core.operators.logs.errors import (
    Denied,
    Escalation,
    Known,
    OwnerDenied,
    Unauthorized,
)
from functions.core.operators.operator import Operator, Setting
from functions.core.operators.products import workloads_in
from functions.core.resources.rbac import CLUSTER_ROLE_BINDING, ROLE_BINDING, Binding
from functions.core.resources.workloads import Workload
from functions.operator_stuck.causes.complaints import (
    Complaint,
    chain_to,
    restart_advice,
    restart_commands,
    subject_of,
)

REFUSALS: tuple[type[Known], ...] = (Denied, Escalation, OwnerDenied, Unauthorized)
_READING = ("get", "list", "watch")  # a cache needs all three, and names only the first it lacks


@dataclass(frozen=True)
class NeededRight:
    verbs: tuple[str, ...]
    group: str
    resource: str  # perhaps with a subresource, as in `dbs/status`
    namespace: str = ""  # empty at the cluster scope

    @property
    def target(self) -> str:
        plural, slash, subresource = self.resource.partition("/")
        return f"{plural}{self.group and '.'}{self.group}{slash}{subresource}"

    @property
    def where(self) -> str:
        return f"in namespace {self.namespace}" if self.namespace else "at the cluster scope"

    def __str__(self) -> str:
        """A subresource is spelt as a role's rule needs it."""
        is_spelt_out = self.group and "/" in self.resource
        what = f"{self.resource} (API group {self.group})" if is_spelt_out else self.target
        return f"{', '.join(self.verbs)} on {what}"


@dataclass(frozen=True)
class RightsFacts(Facts):
    workload: AnyRef
    account: tuple[str, str]  # its namespace and name
    needs: tuple[NeededRight, ...] = ()
    role: AnyRef | None = None  # at fault, or else the one to extend
    binding: AnyRef | None = None


@dataclass(frozen=True)
class _Blame:
    code: str
    says: str
    advice: str
    role: AnyRef | None = None
    binding: AnyRef | None = None


def missing_right(
    operator: Operator, workload: Workload, complaints: Sequence[Complaint[Known]]
) -> Finding | None:
    """None if the refusals are another user's, or RBAC has been mended since."""
    if not complaints:
        return None
    account = operator.account_of(workload)
    denied = [
        (each, error)
        for each in complaints
        if isinstance(error := each.error, Denied) and _still_holds(error, account)
    ]
    if denied:
        # A log lists its errors by time, and the same fault must give the same words.
        denied.sort(key=lambda each: (each[1].verb not in _READING, str(each[1])))
        first, error = denied[0]
        needs = tuple(dict.fromkeys(_need(each) for _, each in denied))
        more = f"; it also lacks {some(needs[1:])}" if needs[1:] else ""
        says = f"{first.source} says that {error}{more}"
        blame = _blame(operator, account, needs[0], error)
        return replace(_finding(operator, workload, needs, blame, says), quote=first.quote)
    found = (_other_refusal(operator, workload, account, each) for each in complaints)
    return next(filter(None, found), None)


def unbound(operator: Operator, workload: Workload, needs: Iterable[NeededRight]) -> Finding | None:
    """From objects alone: it has none of these rights anywhere, and a binding shows why."""
    account, needs = operator.account_of(workload), tuple(needs)
    rules = [rule for grant in account.grants for rule in grant.rules]
    if any(
        r.is_about(n.group, n.resource) and r.has_verb(n.verbs[-1]) for n in needs for r in rules
    ):
        return None
    for need in needs:
        misses = _near_misses(operator, account, need)
        if miss := next((each for each in misses if _is_proof(operator, account, each)), None):
            says = f"ServiceAccount {account.namespace}/{account.name} lacks {need}"
            return _finding(operator, workload, needs, _blame_of(miss, account, need), says)
    return None


def unbound_from_its_resources(operator: Operator, workload: Workload) -> Finding | None:
    if workload.ref != operator.ref:  # OLM checks the rights that it grants
        return None
    names = (each.name.partition(".") for each in operator.crds)
    needs = (NeededRight(_READING, group, plural, workload.namespace) for plural, _, group in names)
    return unbound(operator, workload, needs)


def _resource(error: Denied) -> str:
    return "/".join(filter(None, [error.resource, error.subresource]))


def _need(error: Denied) -> NeededRight:
    verbs = _READING if error.verb in _READING[1:] else (error.verb,)
    if error.resource == "leases" and error.verb in ("get", "create", "update"):
        verbs = "get", "create", "update"
    return NeededRight(verbs, error.group, _resource(error), error.namespace)


def _still_holds(error: Denied, account: Account) -> bool:
    name = "" if error.verb == "create" else error.name
    is_allowed = account.may(error.verb, error.group, _resource(error), error.namespace, name)
    return error.user == account.user and (bool(error.denied_by) or not is_allowed)


def _near_misses(
    operator: Operator, account: Account, need: NeededRight, verb: str = ""
) -> list[NearMiss]:
    """A second install of the operator has bindings of its own, and they are right."""
    asked = verb or need.verbs[-1]
    misses = account.nearly_giving(asked, need.group, need.resource, need.namespace)
    return [
        each
        for each in misses
        if not (
            each.flaw == Flaw.OTHER_ACCOUNT and each.binding and _is_used(operator, each.binding)
        )
    ]


def _is_used(operator: Operator, binding: Binding) -> bool:
    return any(
        each.account == name
        for namespace, name in binding.accounts
        for each in workloads_in(operator.view, namespace)
    )


def _is_proof(operator: Operator, account: Account, miss: NearMiss) -> bool:
    if miss.flaw == Flaw.OTHER_ACCOUNT:
        return True
    if not operator.has_lasted(MOMENT, operator.root.created):  # the rest may be on its way
        return False
    if miss.flaw != Flaw.NOT_BOUND or not miss.role:
        return miss.flaw == Flaw.NO_ROLE
    # A role that another workload uses was not made for this one.
    view, role = operator.view, miss.role.ref
    bindings = (*view.list(CLUSTER_ROLE_BINDING), *view.list(ROLE_BINDING, account.namespace))
    return account.rbac.is_whole and not any(
        each.role == role and _is_used(operator, each) for each in bindings
    )


def _blame(operator: Operator, account: Account, need: NeededRight, error: Denied) -> _Blame:
    if error.denied_by:
        advice = f"No role can allow it. Set the operator up so that it does not need {need}"
        return _Blame("denied-by-platform", "RBAC is not the cause", f"{advice} {need.where}.")
    misses = _near_misses(operator, account, need, error.verb)
    main = _main_grant(operator, account, need)
    # Beside a main role, the Role for its leader election has ConfigMaps only by chance.
    misses = [each for each in misses if not (main and each.flaw == Flaw.OTHER_SCOPE)]
    if not account.rbac.has_cluster_scope:  # its main binding may be among those not seen
        misses = [each for each in misses if each.flaw not in (Flaw.OTHER_SCOPE, Flaw.NOT_BOUND)]
    # A binding to a missing role is often old and harmless, so a role that nearly fits comes first.
    misses.sort(key=lambda each: each.flaw == Flaw.NO_ROLE)
    if misses:
        return _blame_of(misses[0], account, need)
    if error.missing_roles and not account.rbac.is_whole:
        role = " ".join(error.missing_roles[0])
        return _Blame("role-missing", f"{role} is bound to it", f"Restore {role}.")
    if main and main.role:
        says = f"its {main.role.ref} has no rule for {need.target}"
        advice = f"Grant {need} in {main.role.ref}, or move to a version that does."
        return _Blame("no-rule", says, advice, main.role.ref, main.binding.ref)
    how = "a Role and a RoleBinding" if need.namespace else "a ClusterRole and a ClusterRoleBinding"
    says = "no role of its account allows that" if account.rbac.is_whole else ""
    return _Blame("no-rule", says, f"Grant its account {need} {need.where}, with {how}.")


def _main_grant(operator: Operator, account: Account, need: NeededRight) -> Grant | None:
    """Its main role is the longest of those that came with it."""
    grants = (each for each in account.own_grants if each.reaches(need.namespace))
    own = [each for each in grants if each.role and operator.owns(each.role)]
    return max(own, key=lambda each: len(each.rules), default=None)


def _blame_of(miss: NearMiss, account: Account, need: NeededRight) -> _Blame:
    binding = miss.binding.ref if miss.binding else None
    role = miss.role.ref if miss.role else miss.binding.role if miss.binding else None
    its = f"ServiceAccount {account.namespace}/{account.name}"
    match miss.flaw:
        case Flaw.OTHER_ACCOUNT:
            named = miss.binding.accounts if miss.binding else []
            wrong = some(namespace for namespace, name in named if name == account.name)
            code = "binding-names-other-namespace"
            says = f"{binding} names the account in namespace {wrong}, not {account.namespace}"
            advice = f"Set the subject's namespace in {binding} to {account.namespace}."
        case Flaw.NO_ROLE:
            code, says = "role-missing", f"{binding} names {role}, which does not exist"
            advice = f"Restore {role}, or recreate the binding with the right role."
            if miss.role is None and (meant := _meant_role(account, need)):
                advice = f"Recreate that binding with {meant}: a roleRef cannot be edited."
        case Flaw.NOT_BOUND:
            code, says = "role-not-bound", f"{role} allows it, but no binding gives that to {its}"
            advice = f"Bind {role} to {its}, or run the pod under the account that has it."
        case Flaw.OTHER_SCOPE:
            home = miss.binding.namespace if miss.binding else ""
            code, says = "other-scope", f"{binding} grants it only in namespace {home}"
            advice = f"Grant {need} {need.where}, or limit the operator to namespace {home}."
        case Flaw.NO_VERB:
            code, says = "no-verb", f"{role} has a rule for {need.target} that does not allow it"
            advice = f"Grant {need} in {role}, or move to a version that does."
    return _Blame(code, says, advice, role, binding)


def _meant_role(account: Account, need: NeededRight) -> AnyRef | None:
    misses = account.nearly_giving(need.verbs[-1], need.group, need.resource, need.namespace)
    return next((e.role.ref for e in misses if e.role and e.flaw == Flaw.NOT_BOUND), None)


def _finding(
    operator: Operator, workload: Workload, needs: tuple[NeededRight, ...], blame: _Blame, says: str
) -> Finding:
    is_rbac = blame.code != "denied-by-platform"
    culprit = blame.role if blame.code in ("no-rule", "no-verb") else blame.binding or blame.role
    need, account = needs[0], (workload.namespace, workload.account)
    plural, _, subresource = need.target.partition("/")
    can_i = (
        "auth",
        "can-i",
        need.verbs[-1],
        plural,
        *([f"--subresource={subresource}"] if subresource else []),
        *(["-n", need.namespace] if need.namespace else ["--all-namespaces"]),
        f"--as=system:serviceaccount:{':'.join(account)}",
    )
    how = operator.how_to_change(Setting.RIGHTS if is_rbac else Setting.OTHER)
    return Finding(
        subject_of(operator, workload),
        problem="The operator lacks a permission that it needs for its work.",
        evidence="; ".join(filter(None, [says, blame.says])),
        remedy=f"{blame.advice} {how}",
        code=blame.code,
        facts=RightsFacts(workload.ref, account, needs, blame.role, blame.binding),
        chain=chain_to(operator, workload, *([Link(culprit, blame.says)] if culprit else [])),
        commands=(can_i,),
    )


def _other_refusal(
    operator: Operator, workload: Workload, account: Account, complaint: Complaint[Known]
) -> Finding | None:
    error, says = complaint.error, f"{complaint.source} says that {complaint.error}"
    if isinstance(error, Unauthorized) and not complaint.is_about_a_resource:
        return Finding(
            subject_of(operator, workload),
            problem="The API server does not accept the operator's token.",
            evidence=says,
            remedy=f"Check that ServiceAccount {account.name} exists. A pod keeps a token that "
            f"has expired, or whose account was deleted and recreated. {restart_advice(operator)}",
            code="token-refused",
            facts=RightsFacts(workload.ref, (account.namespace, account.name)),
            chain=chain_to(operator, workload),
            commands=restart_commands(operator, workload),
            quote=complaint.quote,
        )
    if not (needs := tuple(_lacking(operator, account, error))):
        return None
    main = _main_grant(operator, account, needs[0])
    grant = f"Grant it {some(needs)}" + (f" in {main.role.ref}" if main and main.role else "")
    if isinstance(error, Escalation):
        advice = f"{grant}: nobody may grant rights that they do not hold."
        blame = _Blame("cannot-grant", "", advice)
    else:
        blame = _Blame("owner-finalizers", "", f"{grant}.")
    return replace(_finding(operator, workload, needs, blame, says), quote=complaint.quote)


def _lacking(operator: Operator, account: Account, error: Known) -> Iterator[NeededRight]:
    needs = []
    if isinstance(error, Escalation) and error.user == account.user:
        needs = [
            NeededRight(e.verbs, g, r) for e in error.lacks for g in e.groups for r in e.resources
        ]
    elif isinstance(error, OwnerDenied):
        names = (each.name.partition(".") for each in operator.crds)
        needs = [
            NeededRight(("update",), group, f"{plural}/finalizers") for plural, _, group in names
        ]
    for need in needs:
        if not all(account.may(verb, need.group, need.resource) for verb in need.verbs):
            yield need
