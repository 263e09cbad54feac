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
from functions.core.model.operators import Unproved, overdue, progressing
from functions.core.model.rule import Scan
from functions.core.model.view import TolerantView
from functions.core.operators.allowances import has_lasted
from functions.core.resources.config_maps import CONFIG_MAP, ConfigMap
from functions.core.resources.records import LEASE, Lease
from functions.core.resources.services import WEBHOOK_KINDS, WebhookConfiguration
from functions.core.resources.workloads import Workload


class Setting(enum.Enum):
    """What a person has to change in an operator's pods."""

    RESOURCES = enum.auto()
    PLACEMENT = enum.auto()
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
    def webhooks(self) -> list[WebhookConfiguration]:
        """A rule that asks lists WEBHOOK_KINDS."""
        return [each for kind in WEBHOOK_KINDS for each in self.view.list(kind) if self.owns(each)]

    @property
    def locks(self) -> list[ConfigMap]:
        """Its leader-for-life locks. A rule that asks lists CONFIG_MAP."""
        return [
            lock
            for lock in self.view.list(CONFIG_MAP, self.namespace)
            if any(lock.may_be_lock_of(each.name) for each in self.workloads) and lock.is_lock
        ]

    @property
    def leases(self) -> list[Lease]:
        """Those that name one of its pods, live or gone. A rule that asks lists LEASE."""
        return [
            lease
            for lease in self.view.list(LEASE, self.namespace)
            if any(each.names_pod(lease.holder.partition("_")[0]) for each in self.workloads)
        ]

    def has_lasted(self, allowance: timedelta, *times: datetime | None) -> bool:
        return has_lasted(allowance, self.now, *times)

    def for_a_while(self, why: str, allowance: timedelta, *since: datetime | None) -> Unproved:
        """Progressing, and overdue once it has lasted since the latest of these times."""
        return overdue(why) if self.has_lasted(allowance, *since) else progressing(why)
