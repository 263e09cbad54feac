"""An operator, whoever installed it.

A subclass is the finder for one installer. Only it knows how that installer marks an operator's
objects, and how a person changes them. Each part is read when a rule first asks for it.
"""

import abc
import enum
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import ClassVar, Self

from functions.core.model.findings import Link
from functions.core.model.objects import AnyKind, AnyRef, Object
from functions.core.model.once import cached_property
from functions.core.model.operators import Unproved, overdue, progressing
from functions.core.model.rule import Scan
from functions.core.model.view import TolerantView
from functions.core.operators.accounts import Account
from functions.core.operators.allowances import has_lasted
from functions.core.operators.hooks import Hook, all_hooks, conversion_of
from functions.core.operators.leases import leases_of
from functions.core.operators.products import products_in, workloads_in
from functions.core.operators.recognition import account_of, crds_in
from functions.core.operators.scope import WatchScope, scope_of
from functions.core.resources.cluster import CRD, Crd
from functions.core.resources.config_maps import CONFIG_MAP, ConfigMap
from functions.core.resources.records import Lease
from functions.core.resources.workloads import Workload


class Setting(enum.Enum):
    """What a person has to change in an operator."""

    RESOURCES = enum.auto()
    PLACEMENT = enum.auto()
    SCOPE = enum.auto()  # the namespaces that it watches
    RIGHTS = enum.auto()
    IMAGE = enum.auto()
    PULL_SECRET = enum.auto()
    ENVIRONMENT = enum.auto()
    OTHER = enum.auto()


@dataclass
class Operator(abc.ABC):
    root: Object  # the object that the user made, and that the operator is listed under
    view: TolerantView
    now: datetime

    # The objects that can be a root, and what it reads to find its workloads and its chain.
    scans: ClassVar[tuple[Scan, ...]]
    gets: ClassVar[tuple[AnyKind, ...]]
    lists: ClassVar[tuple[AnyKind, ...]]

    @classmethod
    @abc.abstractmethod
    def find(cls, obj: Object, view: TolerantView, now: datetime) -> Self | None:
        """None if the object is no operator of this installer, or is a part of another."""

    @property
    @abc.abstractmethod
    def installer(self) -> str: ...

    @property
    @abc.abstractmethod
    def package(self) -> str: ...

    @property
    @abc.abstractmethod
    def version(self) -> str: ...

    @property
    @abc.abstractmethod
    def chain(self) -> tuple[Link, ...]:
        """From its root down to what makes its workloads."""

    @property
    @abc.abstractmethod
    def workloads(self) -> Sequence[Workload]: ...

    @property
    @abc.abstractmethod
    def crds(self) -> Sequence[AnyRef]:
        """A rule that asks lists CRD."""

    @abc.abstractmethod
    def owns(self, obj: Object) -> bool:
        """Whether its installer made the object for it."""

    @abc.abstractmethod
    def how_to_change(self, setting: Setting) -> str:
        """Sentences on where to make such a change, and on what follows."""

    @property
    def is_installed(self) -> bool:
        """False while its installer is at work. An earlier stage then keeps the time."""
        return True

    @property
    def was_seen_down(self) -> bool:
        """Whether its installer has lately seen it go down again and again."""
        return False

    @property
    def ref(self) -> AnyRef:
        return self.root.ref

    @property
    def namespace(self) -> str:
        """Of its workloads."""
        return self.root.namespace

    @property
    def is_switched_off(self) -> bool:
        return bool(self.workloads) and all(each.is_scaled_to_zero for each in self.workloads)

    @property
    @abc.abstractmethod
    def release(self) -> str:
        """The name by which its installer marks its objects, if any."""

    @cached_property
    def hooks(self) -> list[Hook]:
        """Its webhooks and APIServices. A rule that asks declares HOOK_GETS and HOOK_LISTS."""
        index = self.view.index(all_hooks, "")
        marked = index.by_release.get(self.release, []) if self.release else []
        abroad = (each for each in marked if each.service.namespace != self.namespace)
        return list(filter(self._serves, [*index.by_namespace.get(self.namespace, []), *abroad]))

    @cached_property
    def conversions(self) -> list[Hook]:
        """Of its CRDs. A rule that asks declares the same as for `hooks`."""
        converted = self.view.index(crds_in, "").converted
        crds = [each for each in self.crds if each.name in converted]
        self.view.read_ahead(*crds)
        hooks = map(conversion_of, filter(None, (self.view.get(CRD.ref("", e.name)) for e in crds)))
        return [each for each in hooks if each and self._serves(each)]

    def backends_of(self, hook: Hook) -> list[Workload]:
        """The workloads whose pods its Service selects, this operator's or not."""
        service = self.view.get(hook.service)
        near = workloads_in(self.view, service.namespace) if service else []
        return [each for each in near if service and service.selects(each.pod_labels)]

    def _serves(self, hook: Hook) -> bool:
        """By its marks too, since a Service that is missing or wrong leads nowhere."""
        backends = self.backends_of(hook)
        if not {each.ref for each in backends}.isdisjoint(each.ref for each in self.workloads):
            return True
        # Another controller of the product, or a second install of it, serves this one.
        if any(self._is_a_namesake(each) or self._is_a_peer(each) for each in backends):
            return False
        return isinstance(hook.declared_in, Crd) or self.owns(hook.declared_in)

    def _is_a_peer(self, workload: Workload) -> bool:
        is_owned = self.owns(workload)
        return is_owned and workload.ref in self.view.index(products_in, workload.namespace).roots

    def _is_a_namesake(self, workload: Workload) -> bool:
        return any(workload.name == each.name for each in self.workloads)

    @property
    def locks(self) -> list[ConfigMap]:
        """Its leader-for-life locks. A rule that asks lists CONFIG_MAP."""
        return [
            lock
            for lock in self.view.list(CONFIG_MAP, self.namespace)
            if any(lock.may_be_lock_of(each.name) for each in self.workloads) and lock.is_lock
        ]

    @cached_property
    def leases(self) -> list[Lease]:
        """Those that name one of its pods. A rule that asks lists LEASE and POD."""
        return [lease for each in self.workloads for lease in leases_of(each, self.view)]

    @cached_property
    def accounts(self) -> list[Account]:
        """Of its workloads. A rule that asks lists RBAC_KINDS."""
        first = {each.account: each for each in reversed(self.workloads)}
        names = dict.fromkeys(each.account for each in self.workloads)
        return [self.account_of(first[name]) for name in names]

    def account_of(self, workload: Workload) -> Account:
        return account_of(workload, self.view)

    @property
    def watch_scope(self) -> WatchScope | None:
        """None if nothing shows it. A rule that asks lists RBAC_KINDS and CRD."""
        return scope_of(self.workloads, self.accounts, self.crds)

    def has_lasted(self, allowance: timedelta, *times: datetime | None) -> bool:
        return has_lasted(allowance, self.now, *times)

    def for_a_while(self, why: str, allowance: timedelta, *since: datetime | None) -> Unproved:
        """Progressing, and overdue once it has lasted since the latest of these times."""
        return overdue(why) if self.has_lasted(allowance, *since) else progressing(why)
