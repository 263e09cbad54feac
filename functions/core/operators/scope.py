"""The namespaces that an operator watches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from functions.core.model.objects import AnyRef
from functions.core.operators.accounts import Account
from functions.core.resources.options import OWN_NAMESPACE, SCOPE, UNKNOWN
from functions.core.resources.workloads import Workload


@dataclass(frozen=True)
class WatchScope:
    namespaces: frozenset[str]  # empty for all
    set_by: str  # such as `WATCH_NAMESPACE`, `--namespaces`, `its Roles` or `OperatorGroup x`

    def includes(self, namespace: str) -> bool:
        return not self.namespaces or namespace in ("", *self.namespaces)


def scope_of(
    workloads: Sequence[Workload], accounts: Sequence[Account], crds: Iterable[AnyRef]
) -> WatchScope | None:
    """None if nothing shows it. A program may also read it from a file of its own."""
    for workload in workloads[:1]:
        for name, value in (o for each in workload.programs for o in each.options.items()):
            if SCOPE.fullmatch(name):
                names = {each.strip() for each in value.split(",")} - {""}
                own = {workload.namespace if each == OWN_NAMESPACE else each for each in names}
                set_by = name.replace("--kopf-", "--")
                return None if UNKNOWN in names else WatchScope(frozenset(own), set_by)
            if (name, value) in (("--namespaced", "true"), ("--watch-all-namespaces", "false")):
                return WatchScope(frozenset([workload.namespace]), name)
            if name.endswith("all-namespaces") and value == "true":
                return WatchScope(frozenset(), name)
    homes = {
        grant.binding.namespace
        for plural, _, group in (crd.name.partition(".") for crd in crds)
        for account in accounts
        for grant in account.grants
        if grant.allows("watch", group, plural)
    }
    return WatchScope(frozenset(homes), "its Roles") if homes and "" not in homes else None
