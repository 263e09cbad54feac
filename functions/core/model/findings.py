"""What a rule finds."""

import enum
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile
from typing import Any

from functions.core.model.actions import Action
from functions.core.model.fix_commands import commands_for
from functions.core.model.fixes import Fix
from functions.core.model.objects import AnyRef, Object, Scope


class Grace(enum.Enum):
    """What has to wait, because the state may still pass by itself."""

    NONE = enum.auto()
    BEFORE_REPAIR = enum.auto()
    BEFORE_REPORT = enum.auto()


@dataclass(frozen=True)
class Link:
    """One step on the way from what the user sees to the cause."""

    ref: AnyRef
    says: str
    quote: str = ""  # as in a Finding


@dataclass(frozen=True)
class Facts:
    """What a rule found, for code to use. Each kind of finding has its own frozen subclass."""


@dataclass(frozen=True)
class Repair:
    """The writes that would cure a finding."""

    # In order. Those after the first must be harmless to lose: a process can die between two.
    actions: tuple[Action, ...]
    # What the Kubernetes Event is about, if not the finding's target: it must outlive the repair.
    event_on: AnyRef | None = None
    # Where someone may have wanted this state: the rule that must be set to `repair` as well.
    needs_consent_of: str = ""
    # If made any sooner, it would only cause the same fault again.
    not_before: datetime | None = None


@dataclass(frozen=True)
class Finding:
    subject: Object
    problem: str  # what is wrong, in plain words
    evidence: str
    remedy: str
    code: str = ""  # which of its rule's faults this is; it never changes between releases
    facts: Facts | None = None
    repair: Repair | None = None  # None if no repair is safe
    grace: Grace = Grace.NONE
    # Grace starts again when this changes, or the subject's uid.
    fingerprint: str = ""
    # Whose budget a repair spends, if not the subject's.
    target: AnyRef | None = None
    # Objects whose `opmedic/ignore` counts, besides the subject and those written.
    guarded_by: tuple[AnyRef, ...] = ()
    # The Subscriptions, by name, that cannot install or upgrade meanwhile.
    blocks: tuple[str, ...] = ()
    # The kinds and namespaces in which it found an object missing. A dump must cover these.
    assumes_missing: tuple[Scope, ...] = ()
    # True if the subject's own status shows the trouble, whatever else is missing.
    shown_by_status: bool = False
    # From what the user sees down to the cause.
    chain: tuple[Link, ...] = ()
    # The operators that it keeps from installing, running or upgrading.
    affects: tuple[AnyRef, ...] = ()
    # Where there are no actions: safe commands for the remedy, each as kubectl's arguments.
    commands: tuple[tuple[str, ...], ...] = ()
    # A program's own words, which go on from the evidence. Masking cannot know every secret, so
    # they are shown to the person who asked, and never sent or stored.
    quote: str = ""
    # The engine fills these in. The fix is made by the cure for its rule and code.
    rule: str = ""
    fix: Fix | None = None

    @property
    def key(self) -> tuple[str, AnyRef]:
        """Checks of several objects can lead to the same finding."""
        return self.rule, self.subject.ref

    @property
    def budget_target(self) -> AnyRef:
        return self.target or self.subject.ref

    @property
    def actions(self) -> tuple[Action, ...]:
        return self.repair.actions if self.repair else ()

    @property
    def event_on(self) -> AnyRef:
        return (self.repair and self.repair.event_on) or self.budget_target

    @property
    def named_after(self) -> AnyRef:
        """Its one operator, or else its subject."""
        subject = self.subject.ref
        is_replaced = subject.kind.name in ("Pod", "ReplicaSet", "Job")
        is_of_the_first = len(self.affects) == 1 or (is_replaced and self.affects)
        return self.affects[0] if is_of_the_first and subject not in self.affects else subject

    @property
    def fix_name(self) -> str:
        """The NAME by which `opmedic fix` finds it."""
        ref = self.named_after
        first = ref.namespace if ref in self.affects else ref.kind.name.lower()
        return "/".join(filter(None, [first, ref.name]))

    @property
    def announces_its_repair(self) -> bool:
        """Whether it leaves an Event while it waits. A healthy restart or uninstall must not."""
        return self.repair is not None and self.grace == Grace.BEFORE_REPAIR

    @property
    def links(self) -> tuple[Link, ...]:
        """Its chain, or else the one step that it has."""
        return self.chain or (Link(self.subject.ref, self.evidence, self.quote),)

    def explaining(self, symptom: "Finding") -> "Finding":
        """Its chain gains the symptom's, up to where the two meet."""
        own = {link.ref for link in self.links}
        lead = takewhile(lambda link: link.ref not in own, symptom.links)
        return replace(self, chain=(*lead, *self.links)).affecting(symptom.affects)

    def affecting(self, operators: Iterable[AnyRef]) -> "Finding":
        return replace(self, affects=tuple(dict.fromkeys([*self.affects, *operators])))

    def joined(self, *same: "Finding") -> "Finding":
        """With what the checks of other objects have learnt of the same fault."""
        chain = max((each.chain for each in (self, *same)), key=len)
        return replace(self, chain=chain).affecting(ref for each in same for ref in each.affects)

    def quoted(self) -> "Finding":
        """For a person at the command line: each quote is joined to the words before it."""
        chain = tuple(Link(link.ref, _with_quote(link.says, link.quote)) for link in self.chain)
        return replace(self, evidence=_with_quote(self.evidence, self.quote), quote="", chain=chain)

    def summary(self) -> dict[str, Any]:
        """The fields that replies, log lines and JSON output share. Quotes are left out."""
        return {
            "rule": self.rule,
            "code": self.code,
            **self.subject.ref.summary(),
            "problem": self.problem,
            "evidence": self.evidence,
            "remedy": self.remedy,
            "blocks": list(self.blocks),
            "chain": [{**link.ref.summary(), "says": link.says} for link in self.links],
            "affects": [ref.summary() for ref in self.affects],
            "fix": self.fix_summary(),
        }

    def fix_summary(self, cluster_flags: Sequence[str] = ()) -> dict[str, Any] | None:
        if not (fix := self.fix) or not fix.steps:
            return None
        # A file can name an object as no cluster could, such as by something that reads as a flag.
        is_run = not fix.only_printed and all(e.is_valid for e in (self.subject.ref, *self.affects))
        named = self.named_after  # KIND/NAME alone would mean that name in every namespace
        place = ["-n", named.namespace] if named.namespace and named not in self.affects else []
        command = shlex.join(["opmedic", "fix", self.fix_name, *place, *cluster_flags])
        return {
            "command": command if is_run else None,
            "only_printed": fix.only_printed,
            "steps": [each.says for each in fix.steps],
            "needs": {
                each.key: {"question": each.question, "choices": list(each.choices)}
                for each in fix.needs
            },
            "loses": [each.loses for each in fix.steps if each.loses],
            "managed_by": fix.sources,
            "kubectl": [each.in_a_shell(cluster_flags) for each in commands_for(fix.steps)],
        }


def _with_quote(words: str, quote: str) -> str:
    return ": ".join(filter(None, (words, quote)))
