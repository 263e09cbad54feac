"""Several clusters, diagnosed side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from multiprocessing.pool import ThreadPool
from typing import Any

from functions.core.model.errors import Bug, OpmedicError
from functions.core.model.operators import State
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.pods import POD
from functions.core.resources.workloads import JOB
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.provenance import Provenance
from functions.diagnosis.report import ERROR_EXIT, FINDINGS_EXIT, Report
from functions.diagnosis.wording import counted

_MOST_AT_ONCE = 64
_WORST_FIRST = [State.STUCK, "findings", "error", *list(State)[1:]]


@dataclass(frozen=True)
class Member:
    context: str
    report: Report | None
    error: str = ""  # why there is no report

    @property
    def state(self) -> str:
        """That of its worst operator, as far as that is proved."""
        if not (report := self.report):
            return "error"
        if report.is_healthy:
            return State.HEALTHY
        if report.states[State.STUCK]:
            return State.STUCK
        if report.assessments:
            return "findings"
        unwell = (state for state in report.states if state != State.HEALTHY)
        return next(unwell, State.UNKNOWN) if report.coverage.is_whole else State.UNKNOWN

    @property
    def summary(self) -> str:
        if not (report := self.report):
            return self.error
        findings = counted(len(report.assessments), "finding") if report.assessments else ""
        if silenced := len(report.assessments) - len(report.unsilenced):
            findings += f" ({silenced:,} silenced)"
        gaps = "" if report.coverage.is_whole else "not all was checked"
        return "; ".join(filter(None, [findings, report.tally or "no operators", gaps]))

    def as_json(self) -> dict[str, Any]:
        report = self.report.as_json() if self.report else {"cluster": self.context}
        return {"context": self.context, "state": self.state, "error": self.error or None, **report}


Fault = list[tuple[str, Assessment]]  # the same one, each time with its context


@dataclass(frozen=True)
class Fleet:
    provenance: Provenance
    members: Sequence[Member]

    @classmethod
    def inspect(cls, contexts: Sequence[str], inspect: Callable[[str], Report]) -> "Fleet":
        def member(context: str) -> Member:
            try:
                report = inspect(context)
            except OpmedicError as error:
                return Member(context, None, str(error))
            except Exception as crash:
                return Member(context, None, str(Bug.of(crash)))
            # OPMEDIC_CLUSTER_NAME would give them all one name.
            provenance = replace(report.provenance, cluster=context)
            return Member(context, replace(report, provenance=provenance))

        provenance = Provenance(counted(len(contexts), "cluster"))
        # Its threads are daemons, so Ctrl-C does not wait for a cluster that is silent.
        with ThreadPool(min(len(contexts), _MOST_AT_ONCE)) as pool:
            return cls(provenance, pool.map(member, contexts, chunksize=1))

    @property
    def heading(self) -> str:
        made = self.provenance
        return f"{made.cluster} as of {made.when}, by opmedic {made.version}"

    @cached_property
    def ranked(self) -> list[Member]:
        """For a person: the worst first."""

        def rank(member: Member) -> tuple[int, int]:
            stuck = member.report.states[State.STUCK] if member.report else 0
            return _WORST_FIRST.index(member.state), -stuck

        return sorted(self.members, key=rank)

    @property
    def reports(self) -> list[Report]:
        return [each.report for each in self.members if each.report]

    @cached_property
    def faults(self) -> list[Fault]:
        """The most widespread first, and the silenced last."""
        faults: dict[object, Fault] = {}
        for report in self.reports:
            for each in report.ranked:
                faults.setdefault(_likeness(each), []).append((report.provenance.cluster, each))
        return sorted(faults.values(), key=lambda f: (bool(f[0][1].silenced), -len(contexts_of(f))))

    @property
    def summary(self) -> str:
        clusters = self.provenance.cluster
        if all(each.state == State.HEALTHY for each in self.members):
            return f"Healthy: checked {clusters}."
        if not self.reports:
            return "No cluster could be diagnosed."
        hit = sum(bool(report.assessments) for report in self.reports)
        faults = counted(len(self.faults), "fault")
        found = f"{faults} on {hit} of {clusters}." if hit else "No findings."
        failed = len(self.members) - len(self.reports)
        return f"{found} {failed} of {clusters} could not be diagnosed." if failed else found

    @property
    def exit_code(self) -> int:
        codes = [m.report.exit_code if m.report else ERROR_EXIT for m in self.members]
        return FINDINGS_EXIT if FINDINGS_EXIT in codes else max(codes)

    def as_json(self) -> dict[str, Any]:
        faults = [
            {
                "rule": fault[0][1].finding.rule,
                "problem": fault[0][1].finding.problem,
                "clusters": contexts_of(fault),
                "objects": [{"cluster": c, **d.finding.subject.ref.summary()} for c, d in fault],
            }
            for fault in self.faults
        ]
        return {
            "clusters": [each.as_json() for each in self.members],
            "faults": faults,
            "time": self.provenance.when,
            "version": self.provenance.version,
        }


def contexts_of(fault: Fault) -> list[str]:
    return list(dict.fromkeys(context for context, _ in fault))


def _likeness(diagnosis: Assessment) -> object:
    """Without what differs by cluster for one fault: generated names, counts, times and nodes."""
    finding = diagnosis.finding
    anchor: object = finding.budget_target
    if finding.budget_target.kind in (POD, JOB, INSTALL_PLAN):
        anchor = frozenset(finding.affects) or anchor
    return finding.rule, finding.code or finding.problem, anchor, diagnosis.tag
