"""What opmedic would do about a finding, and the command that does it by hand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from functions.core.dumps.doubts import Doubts
from functions.core.dumps.dump import Dump
from functions.core.engine.gates import Check, Gates
from functions.core.engine.opt_outs import silence
from functions.core.model.actions import Patch
from functions.core.model.errors import OpmedicError
from functions.core.model.findings import Finding, Grace
from functions.core.model.fixes import Fix
from functions.core.model.objects import AnyRef, Scope
from functions.core.model.results import Outcome
from functions.core.model.settings import Settings
from functions.core.model.view import View
from functions.diagnosis import absences, kubectl
from functions.diagnosis.installed import Installation

WouldRepair = Literal["now", "after-grace", "no", "unknown"]
_WORDS = {
    "now": "would repair it at once",
    "after-grace": "would repair it {}",
    "no": "would not repair it: {}",
    "unknown": "cannot tell yet: {}",
}
_MAY_PASS = "It may still pass by itself: look again before you act."
_CONFIRM_UNREDACTED = (
    "Confirm it first: diagnose the cluster itself, or a dump from which nothing was stripped."
)


@dataclass(frozen=True)
class Assessment:
    finding: Finding
    would_repair: WouldRepair
    reason: str
    command: kubectl.Script
    is_confirmed: bool = True
    # How the settings of the opmedic that is installed in the cluster hold its repair back.
    held_by_installed: str = ""
    cluster_flags: Sequence[str] = ()
    silenced: str = ""  # by which `opmedic/ignore`, and until when
    warning: str = ""  # of an `opmedic/ignore` that cannot be read

    def __post_init__(self) -> None:
        fix = self.finding.fix if self.is_confirmed else None
        object.__setattr__(self, "finding", replace(self.finding.quoted(), fix=fix))

    @property
    def fix_command(self) -> str:
        """`opmedic fix NAME`, unless its steps are only printed."""
        return str((self.finding.fix_summary(self.cluster_flags) or {}).get("command") or "")

    @property
    def scripts(self) -> list[tuple[str, kubectl.Script]]:
        """Each with a label."""
        fix = self.finding.fix or Fix(())
        steps = kubectl.fixing(fix.steps, self.cluster_flags)
        blanks = " and ".join(e.placeholder for e in fix.needs if e.placeholder in str(steps))
        label = f"The steps by hand, with your own {blanks}" if blanks else "The steps by hand"
        return [each for each in ((label, steps), (self.command_label, self.command)) if each[1]]

    @property
    def affected(self) -> tuple[AnyRef, ...]:
        """A finding that names no operator may still be on one."""
        return self.finding.affects or (self.finding.subject.ref,)

    @property
    def tag(self) -> str:
        """What follows its rule's name in a heading."""
        return " (silenced)" * bool(self.silenced) + " (unconfirmed)" * (not self.is_confirmed)

    @property
    def is_repairable(self) -> bool:
        return self.would_repair in ("now", "after-grace")

    @property
    def command_label(self) -> str:
        if not self.is_confirmed:
            return "To collect the rest"
        return "By hand" if self.finding.actions else "Command"

    @property
    def notes(self) -> list[tuple[str, str]]:
        """What to know before acting, each with a label."""
        notes = {
            "Silenced": self.silenced,
            "Note": _MAY_PASS if self.may_pass else "",
            "opmedic": _WORDS[self.would_repair].format(self.reason),
            "Installed": self.held_by_installed,
            "Warning": self.warning,
        }
        if self.silenced or (self.is_confirmed and not self.finding.actions):
            del notes["opmedic"]  # the rest says it all
        return [(label, text) for label, text in notes.items() if text]

    @property
    def may_pass(self) -> bool:
        return self.finding.grace != Grace.NONE

    @property
    def caveat(self) -> str:
        """Where the command falls short of the repair."""
        actions = self.finding.actions if self.is_confirmed else ()
        if actions and not self.command:
            return "There is no command: the input has no valid name and namespace for it."
        if not all(action.object.resource_version for action in actions):
            return "The input has no resourceVersion, so the command would not notice a change."
        if any(isinstance(action, Patch) and action.then for action in actions):
            return (
                "By hand this takes two steps: diagnose shows the second a minute after the first."
            )
        return ""

    def heeding_silences(self, gates: Gates, view: View, now: datetime) -> "Assessment":
        try:
            mark = silence(self.finding, gates.rules, view, now)
        except OpmedicError:  # what cannot be read hides nothing
            return self
        if mark and mark.is_clear:
            return replace(self, silenced=mark.reason, would_repair="no", reason=mark.reason)
        return replace(self, warning=mark.reason) if mark and mark.reason != self.reason else self

    def under(self, installation: Installation, own: Settings) -> "Assessment":
        """As `opmedic repair` would see it, which obeys the installed brakes."""
        if not (self.is_repairable and (held := installation.why_held(self.finding, own))):
            return self
        if installation.failure:
            reason = "the installed settings cannot be read"
            return replace(self, would_repair="unknown", reason=reason, held_by_installed=held)
        reason = "the installed settings hold it back"
        return replace(self, would_repair="no", reason=reason, held_by_installed=held)

    def as_json(self) -> dict[str, Any]:
        return {
            **self.finding.summary(),
            "fix": self.finding.fix_summary(self.cluster_flags),
            "unconfirmed": not self.is_confirmed,
            "silenced": bool(self.silenced),
            "may_pass": self.may_pass,
            "would_repair": self.would_repair,
            "reason": self.reason,
            "command": str(self.command) or None,
            "caveat": self.caveat,
            "held_by_installed": self.held_by_installed,
        }


def of_live(finding: Finding, gates: Gates, view: View, cluster_flags: list[str]) -> Assessment:
    command = kubectl.repairing(finding.actions, cluster_flags)
    if not finding.actions:
        command = kubectl.suggested(finding, cluster_flags)
    command = kubectl.after(absences.checks(finding, view), command, cluster_flags)
    return Assessment(
        finding, *would_repair(finding, gates, view), command, cluster_flags=cluster_flags
    )


def of_saved(finding: Finding, gates: Gates, dump: Dump, doubts: Doubts) -> Assessment | None:
    """None if the finding rests on nothing but what the input leaves out."""
    unseen = [scope for scope in finding.assumes_missing if not dump.covers(*scope)]
    is_a_selection = dump.is_a_sample or not dump.proves_absence
    if unseen and is_a_selection and not finding.shown_by_status:
        return None
    if reason := doubts.about(finding.subject.ref):
        finding = replace(finding, remedy=_CONFIRM_UNREDACTED)
        return Assessment(finding, "unknown", reason, kubectl.Script(), is_confirmed=False)
    return _unconfirmed(finding, unseen, dump) if unseen else of_live(finding, gates, dump, [])


def would_repair(finding: Finding, gates: Gates, view: View) -> tuple[WouldRepair, str]:
    if reason := gates.why_only_reported(finding):
        return "no", reason
    check = Check(finding.subject.ref, [finding], view, datetime.now(UTC))
    try:
        closed = {result.outcome: result.reason for result in gates.closed(finding, check)}
    except OpmedicError as error:
        if gates.ledger:  # a diagnosis needs no right to read Leases
            return would_repair(finding, replace(gates, ledger=None), view)
        return "unknown", f"an opt-out may block it ({error})"
    for outcome in (
        Outcome.IGNORED,
        Outcome.REPORTED,
        Outcome.BUDGET_EXHAUSTED,
        Outcome.CEILING_REACHED,
    ):
        if outcome in closed:
            return "no", closed[outcome]
    if gates.settings.dry_run:
        return "no", "OPMEDIC_DRY_RUN is true"
    if Outcome.WAITING in closed:
        return "after-grace", f"once it has lasted {gates.settings.grace_seconds:g} s"
    return "now", ""


def _unconfirmed(finding: Finding, unseen: list[Scope], dump: Dump) -> Assessment:
    lacking = " and ".join(dict.fromkeys(kind.plural_name for kind, _ in unseen))
    if namespaces := sorted({namespace for _, namespace in unseen if namespace}):
        lacking += f" of namespace {', '.join(namespaces)}"
    if dump.unreadable and all(dump.has_all(*scope) for scope in unseen):
        reason, command = f"a broken file may hold the {lacking}", kubectl.Script()
        remedy = "Confirm it first: fix or remove the broken files, and diagnose again."
    else:
        reason, command = f"the input lacks the {lacking}", kubectl.collecting(unseen)
        if all(dump.holds(*scope) for scope in unseen):
            reason = f"the input may have only some of the {lacking}"
        remedy = "Confirm it first: collect the rest, and diagnose again with those files too."
    if not finding.shown_by_status:
        finding = _as_a_guess(finding)
    return Assessment(replace(finding, remedy=remedy), "unknown", reason, command, False)


def _as_a_guess(finding: Finding) -> Finding:
    """A rule states as fact what follows from an absence."""
    guess = "if nothing is missing from the input, {}".format
    cause = [replace(link, says=guess(link.says)) for link in finding.chain[-1:]]
    return replace(
        finding,
        problem="This may be a fault, or the input may only lack an object that would clear it.",
        evidence=guess(finding.evidence),
        chain=(*finding.chain[:-1], *cause),
    )
