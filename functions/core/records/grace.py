"""Since when a state that may pass by itself has been seen."""

import hashlib
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import msgspec

from functions.core.model.errors import OpmedicError, Unavailable
from functions.core.model.findings import Finding, Grace
from functions.core.model.objects import AnyKind, AnyRef
from functions.core.records.ledger import Ledger, Record, readable
from functions.core.resources.records import Lease


@dataclass(frozen=True)
class FirstSeen(Record):
    """About one checked object."""

    TYPE: ClassVar[str] = "grace"

    kind: str
    namespace: str
    name: str
    # From a state's digest to Unix time in milliseconds.
    since: dict[str, Annotated[int, msgspec.Meta(ge=0, lt=2**45)]]


def first_seen(
    ledger: Ledger, ref: AnyRef, findings: Sequence[Finding], write: bool = True
) -> dict[str, float]:
    """Note that the object has these findings and no others. Returns each `state_of`'s start."""
    since: dict[str, int] = {}
    now = math.ceil(time.time() * 1000)  # after the reads: the state may have begun during them

    def observe(record: FirstSeen | None) -> FirstSeen:
        known = record.since if record else {}
        for state in _passing_states(findings):
            since[state] = min(known.get(state, now), now)  # a time in the future counts as now
        return FirstSeen(ref.kind.name, ref.namespace, ref.name, dict(since))

    if write:
        ledger.home.waiting.add(ref)
        ledger.update(FirstSeen, str(ref), observe)
    else:
        observe(ledger.read(FirstSeen, str(ref)))
    return {state: milliseconds / 1000 for state, milliseconds in since.items()}


def forget(ledger: Ledger, ref: AnyRef, but: Sequence[Finding]) -> None:
    """Unlike `first_seen`, it starts no clock."""

    def drop(record: FirstSeen | None) -> FirstSeen | None:
        if not record:
            return None
        kept = record.since.keys() & _passing_states(but)
        return (
            replace(record, since={state: record.since[state] for state in kept}) if kept else None
        )

    if not ledger.update(FirstSeen, str(ref), drop):
        ledger.home.waiting.discard(ref)


def is_waiting(ledger: Ledger, ref: AnyRef) -> bool:
    try:
        return bool(ledger.read(FirstSeen, str(ref)))
    except Unavailable:
        raise
    except OpmedicError:
        return False  # a record that cannot be read cannot be acted on either


def _passing_states(findings: Sequence[Finding]) -> list[str]:
    return [state_of(finding) for finding in findings if finding.grace != Grace.NONE]


def state_of(finding: Finding) -> str:
    digest = hashlib.sha256(f"{finding.subject.uid} {finding.fingerprint}".encode()).hexdigest()
    return f"{finding.rule}:{digest[:16]}"


def waiting_objects(leases: list[Lease], kinds: list[AnyKind]) -> set[AnyRef]:
    records = readable(FirstSeen, leases)
    return {k.ref(r.namespace, r.name) for r in records for k in kinds if k.name == r.kind}
