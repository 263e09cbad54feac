"""The smallest manifest that grants what an operator lacks. opmedic never applies it."""

import hashlib
from collections.abc import Iterator
from typing import Any

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import by_hand
from functions.core.model.fixes import FixStep
from functions.core.model.objects import AnyKind, AnyRef
from functions.core.resources.rbac import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING
from functions.operator_stuck.causes.rights import NeededRight, RightsFacts

_UNBOUND = ("role-not-bound", "binding-names-other-namespace")  # the right role exists
_CODES = ("no-rule", "no-verb", "other-scope", "cannot-grant", "owner-finalizers", *_UNBOUND)


def _grant(case: Case) -> Iterator[FixStep]:
    """In objects of its own, since OLM and Helm undo edits to theirs."""
    facts = case.finding.facts
    if not (isinstance(facts, RightsFacts) and facts.needs):
        return
    account = f"ServiceAccount {'/'.join(facts.account)}"
    if facts.role and case.finding.code.removeprefix("lease-") in _UNBOUND:
        namespace = (
            facts.binding.namespace
            if facts.binding
            else facts.role.namespace or facts.needs[0].namespace
        )
        says = f"Check this binding, which gives {facts.role} to {account}, and apply it."
        yield by_hand(says, _binding(_name(facts, facts.role.name), namespace, facts.role, facts))
        return
    manifests = []
    for namespace in dict.fromkeys(each.namespace for each in facts.needs):
        needs = [each for each in facts.needs if each.namespace == namespace]
        name = _name(facts, *map(str, needs))
        role = (ROLE if namespace else CLUSTER_ROLE).ref(namespace, name)
        manifests += [
            _manifest(role.kind, namespace, name, rules=list(map(_rule, needs))),
            _binding(name, namespace, role, facts),
        ]
    yield by_hand(
        f"Check that {account} should have these permissions, and apply them.", *manifests
    )


grant_for_its_work = cure("missing-permission", *_CODES, proved=False)(_grant)
grant_for_its_lease = cure(
    "leaderless-operator", *(f"lease-{each}" for each in _CODES), proved=False
)(_grant)
grant_for_its_start = cure(
    "failing-operator-pod", *_CODES, *(f"lease-{each}" for each in _CODES), proved=False
)(_grant)


def _name(facts: RightsFacts, *granted: str) -> str:
    """To apply a later grant must not overwrite an earlier one."""
    digest = hashlib.sha256(" ".join([*facts.account, *sorted(granted)]).encode()).hexdigest()
    return f"{facts.account[1][:200]}-extra-{digest[:6]}"


def _rule(need: NeededRight) -> dict[str, Any]:
    return {"apiGroups": [need.group], "resources": [need.resource], "verbs": list(need.verbs)}


def _binding(name: str, namespace: str, role: AnyRef, facts: RightsFacts) -> dict[str, Any]:
    home, account = facts.account
    return _manifest(
        ROLE_BINDING if namespace else CLUSTER_ROLE_BINDING,
        namespace,
        name,
        roleRef={"apiGroup": role.kind.group, "kind": role.kind.name, "name": role.name},
        subjects=[{"kind": "ServiceAccount", "name": account, "namespace": home}],
    )


def _manifest(kind: AnyKind, namespace: str, name: str, **fields: Any) -> dict[str, Any]:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **fields}
