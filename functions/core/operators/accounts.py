"""What RBAC lets a service account do, and which binding or role is at fault if it does not."""

import enum
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from functions.core.model.objects import AnyRef
from functions.core.model.view import TolerantView, View
from functions.core.resources.rbac import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    RBAC_KINDS,
    ROLE,
    ROLE_BINDING,
    Binding,
    PolicyRule,
    Role,
)


@dataclass(frozen=True)
class Grant:
    binding: Binding
    role: Role | None  # None if it is missing
    rules: tuple[PolicyRule, ...]  # those of aggregated roles too

    def reaches(self, namespace: str) -> bool:
        """No namespace stands for the cluster scope."""
        return self.binding.namespace in ("", namespace)

    def allows(self, verb: str, group: str, resource: str, name: str = "") -> bool:
        return any(each.allows(verb, group, resource, name) for each in self.rules)


class Rbac:
    """An index of every role and binding that could be read."""

    def __init__(self, source: View, namespace: str) -> None:
        view = TolerantView(source)
        self.namespace = namespace  # of its Roles, if not all
        self._cluster_roles = view.list(CLUSTER_ROLE)
        roles = [*self._cluster_roles, *view.list(ROLE, namespace)]
        self.roles: dict[AnyRef, Role] = {each.ref: each for each in roles}
        self._rules: dict[AnyRef, tuple[PolicyRule, ...]] = {}
        self._by_account: dict[tuple[str, str], list[Binding]] = defaultdict(list)
        self._by_name: dict[str, list[Binding]] = defaultdict(list)
        self._by_group: dict[str, list[Binding]] = defaultdict(list)
        for binding in (*view.list(CLUSTER_ROLE_BINDING), *view.list(ROLE_BINDING, namespace)):
            for account in dict.fromkeys(binding.accounts):
                self._by_account[account].append(binding)
                self._by_name[account[1]].append(binding)
            for group in binding.groups:
                self._by_group[group].append(binding)
        self.lacks_namespaces = view.was_refused(ROLE_BINDING, namespace)
        self.has_cluster_scope = view.covers(CLUSTER_ROLE) and view.covers(CLUSTER_ROLE_BINDING)
        self.is_whole = not namespace and all(map(view.covers, RBAC_KINDS))

    @classmethod
    def of(cls, view: View, namespace: str) -> "Rbac":
        """A tenant may list the roles of its own namespace only."""
        everywhere = view.index(cls, "")
        return view.index(cls, namespace) if everywhere.lacks_namespaces else everywhere

    def rules_of(self, role: Role) -> tuple[PolicyRule, ...]:
        if role.ref not in self._rules:
            parts, selectors = {role.ref: role}, role.aggregates
            for selector in selectors:
                for each in self._cluster_roles:
                    if selector.selects(each.labels) and each.ref not in parts:
                        parts[each.ref] = each
                        selectors += each.aggregates
            self._rules[role.ref] = tuple(rule for each in parts.values() for rule in each.rules)
        return self._rules[role.ref]

    def to_account(self, namespace: str, name: str) -> list[Grant]:
        return self._grants(self._by_account.get((namespace, name), []))

    def to_group(self, group: str) -> list[Grant]:
        return self._grants(self._by_group.get(group, []))

    def to_any_account_called(self, name: str) -> list[Grant]:
        return self._grants(self._by_name.get(name, []))

    def _grants(self, bindings: list[Binding]) -> list[Grant]:
        roles = ((each, self.roles.get(each.role)) for each in bindings)
        return [Grant(each, role, self.rules_of(role) if role else ()) for each, role in roles]


class Flaw(enum.StrEnum):
    """Why a binding or a role does not give a right. The likeliest cause comes first."""

    OTHER_ACCOUNT = "other-account"  # it names an account of this name in another namespace
    NO_ROLE = "no-role"  # the binding's role does not exist
    NOT_BOUND = "not-bound"  # a role of its product has the right, and is not bound to it
    OTHER_SCOPE = "other-scope"  # it has the right, but only in the binding's namespace
    NO_VERB = "no-verb"  # the role has the resource, but not this verb, or only for some names


@dataclass(frozen=True)
class NearMiss:
    flaw: Flaw
    binding: Binding | None
    role: Role | None


@dataclass(frozen=True)
class Account:
    """In each question, no namespace stands for the cluster scope."""

    namespace: str
    name: str
    rbac: Rbac
    likely_roles: tuple[Role, ...] = ()  # its product's by name or release, bound or not

    @property
    def user(self) -> str:
        return f"system:serviceaccount:{self.namespace}:{self.name}"

    @property
    def own_grants(self) -> list[Grant]:
        return self.rbac.to_account(self.namespace, self.name)

    @property
    def grants(self) -> list[Grant]:
        everyone = "system:serviceaccounts"
        groups = f"{everyone}:{self.namespace}", everyone, "system:authenticated"
        return [*self.own_grants, *(each for g in groups for each in self.rbac.to_group(g))]

    def may(
        self, verb: str, group: str, resource: str, namespace: str = "", name: str = ""
    ) -> bool | None:
        """None if nothing that was read allows it, but not all of RBAC was read."""
        if self.giving(verb, group, resource, namespace, name):
            return True
        return False if self.rbac.is_whole else None

    def giving(
        self, verb: str, group: str, resource: str, namespace: str = "", name: str = ""
    ) -> list[Grant]:
        in_reach = (each for each in self.grants if each.reaches(namespace))
        return [each for each in in_reach if each.allows(verb, group, resource, name)]

    def nearly_giving(
        self, verb: str, group: str, resource: str, namespace: str = "", name: str = ""
    ) -> list[NearMiss]:
        """Empty if it has the right, or if no role of its own mentions the resource."""
        if self.giving(verb, group, resource, namespace, name):
            return []
        misses = self._near_misses(verb, group, resource, namespace, name)
        return sorted(misses, key=lambda each: list(Flaw).index(each.flaw))

    def _near_misses(
        self, verb: str, group: str, resource: str, namespace: str, name: str
    ) -> Iterator[NearMiss]:
        seen = {each.binding.role for each in self.own_grants}
        for each in self.own_grants:
            if each.allows(verb, group, resource, name):
                yield NearMiss(Flaw.OTHER_SCOPE, each.binding, each.role)
            elif not each.reaches(namespace):
                continue
            elif not each.role and self.rbac.is_whole:
                yield NearMiss(Flaw.NO_ROLE, each.binding, None)
            elif any(rule.is_about(group, resource) for rule in each.rules):
                yield NearMiss(Flaw.NO_VERB, each.binding, each.role)
        likely = {role.ref for role in self.likely_roles}
        for each in self.rbac.to_any_account_called(self.name):
            # Many products call their account `default` or `controller-manager`.
            is_meant = each.binding.role in likely or self.name not in _COMMON_NAMES
            if is_meant and each.reaches(namespace) and each.allows(verb, group, resource, name):
                seen.add(each.binding.role)
                yield NearMiss(Flaw.OTHER_ACCOUNT, each.binding, each.role)
        for role in self.likely_roles:
            allows = any(r.allows(verb, group, resource, name) for r in self.rbac.rules_of(role))
            if allows and role.ref not in seen and role.namespace in ("", namespace):
                yield NearMiss(Flaw.NOT_BOUND, None, role)


_COMMON_NAMES = ("default", "controller", "controller-manager", "manager", "operator", "webhook")
