"""Roles, and the bindings that give them."""

from typing import Any

from functions.core.model.face import Face, Json, Kept, parts, text, texts
from functions.core.model.objects import Kind, Ref
from functions.core.resources.releases import Released
from functions.core.resources.selectors import Selector


class PolicyRule(Face):
    verbs = texts("verbs")
    groups = texts("apiGroups")
    resources = texts("resources")
    names = texts("resourceNames")

    def has_verb(self, verb: str) -> bool:
        return not {verb, "*"}.isdisjoint(self.verbs)

    def is_about(self, group: str, resource: str) -> bool:
        """`resource` may name a subresource, as in `pods/log`."""
        _, slash, subresource = resource.partition("/")
        spellings = {resource, "*", f"*/{subresource}" if slash else "*"}
        return not ({group, "*"}.isdisjoint(self.groups) or spellings.isdisjoint(self.resources))

    def allows(self, verb: str, group: str, resource: str, name: str = "") -> bool:
        is_named = not self.names or name in self.names
        return self.has_verb(verb) and self.is_about(group, resource) and is_named


class Role(Released):
    rules = parts("rules", PolicyRule)
    aggregates = parts("aggregationRule.clusterRoleSelectors", Selector)


class Subject(Face):
    kind = text("kind")
    name = text("name")
    namespace = text("namespace")

    @classmethod
    def kept(cls) -> Kept:  # type: ignore[override]
        """No rule needs the names of people and teams, so no archive gets them."""
        fields = super().kept()
        return Kept(summary=lambda each: {} if _is_a_person(each) else fields.of(each))


def _is_a_person(subject: Json) -> bool:
    is_kubernetes = str(subject.get("name")).startswith("system:")
    return subject.get("kind") != "ServiceAccount" and not is_kubernetes


class Binding(Released):
    subjects = parts("subjects", Subject)
    role_kind = text("roleRef.kind")
    role_name = text("roleRef.name")

    @property
    def role(self) -> Ref[Role]:
        return (ROLE if self.role_kind == ROLE.name else CLUSTER_ROLE).ref(
            self.namespace, self.role_name
        )

    @property
    def accounts(self) -> list[tuple[str, str]]:
        """The service accounts that it names, each by namespace and name."""
        named = [
            (each.namespace or self.namespace, each.name)
            for each in self.subjects
            if each.kind == "ServiceAccount"
        ]
        users = (each.name.split(":") for each in self.subjects if each.kind == "User")
        return named + [
            (u[2], u[3]) for u in users if len(u) == 4 and u[:2] == ["system", "serviceaccount"]
        ]

    @property
    def groups(self) -> list[str]:
        return [each.name for each in self.subjects if each.kind == "Group"]


def _kind(name: str, face: type[Released]) -> Kind[Any]:
    is_namespaced = not name.startswith("Cluster")
    api = "rbac.authorization.k8s.io/v1"
    return Kind(api, name, f"{name.lower()}s", face, namespaced=is_namespaced)


ROLE: Kind[Role] = _kind("Role", Role)
CLUSTER_ROLE: Kind[Role] = _kind("ClusterRole", Role)
ROLE_BINDING: Kind[Binding] = _kind("RoleBinding", Binding)
CLUSTER_ROLE_BINDING: Kind[Binding] = _kind("ClusterRoleBinding", Binding)
RBAC_KINDS = (CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING)
