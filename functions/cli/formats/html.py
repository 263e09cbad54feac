"""`-o html`: one file that needs no network. One cluster is shown as a fleet of one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from functions.cli import terminal
from functions.cli.formats import fix_layout, layout
from functions.core.model.objects import AnyRef
from functions.core.model.operators import OperatorState, State
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.fleet import Fault, Fleet, Member
from functions.diagnosis.report import Report
from functions.diagnosis.spread import operators_by_cluster
from functions.diagnosis.wording import counted


@dataclass(frozen=True)
class _Case:
    """A finding on one cluster."""

    anchor: str
    number: int
    context: str
    assessment: Assessment


class _Links:
    """The anchors of a page. They are numbers, so no text of a cluster gets into a URL."""

    def __init__(self, members: Sequence[Member], faults: Sequence[Fault]) -> None:
        self.clusters = {each.context: f"cluster-{n}" for n, each in enumerate(members, 1)}
        self.operators: dict[tuple[str, AnyRef], str] = {}
        for member in members:
            for operator in member.report.operators if member.report else ():
                self.operators[member.context, operator.ref] = f"operator-{len(self.operators) + 1}"
        self.findings = [
            [_Case(f"finding-{n}-{k}", n, *case) for k, case in enumerate(fault, 1)]
            for n, fault in enumerate(faults, 1)
        ]
        self._cases: dict[tuple[str, AnyRef], list[_Case]] = {}
        for case in (case for cases in self.findings for case in cases):
            for ref in case.assessment.affected:
                self._cases.setdefault((case.context, ref), []).append(case)

    def cases_of(self, context: str, operator: OperatorState) -> list[_Case]:
        return self._cases.get((context, operator.ref), [])


def of_report(report: Report) -> str:
    context = report.provenance.cluster
    return _render(report, [Member(context, report)], [[(context, each)] for each in report.ranked])


def of_fleet(fleet: Fleet) -> str:
    return _render(fleet, fleet.ranked, fleet.faults)


def _render(result: Report | Fleet, members: Sequence[Member], faults: Sequence[Fault]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    reports = [each.report for each in members if each.report]
    states = sum((report.states for report in reports), Counter[State]())
    is_whole = all(each.report and each.report.coverage.is_whole for each in members)
    return environment.get_template("report.html").render(
        result=result,
        members=members,
        is_fleet=isinstance(result, Fleet),
        spreads=operators_by_cluster(result) if isinstance(result, Fleet) else [],
        links=_Links(members, faults),
        states=[(state, states[state]) for state in State if states[state]],
        verdict=_verdict(members, states, len(faults), is_whole),
        is_whole=is_whole,
        layout=layout,
        fix_layout=fix_layout,
    )


def _verdict(
    members: Sequence[Member], states: Counter[State], findings: int, is_whole: bool
) -> tuple[str, str]:
    """Its words, and the state that gives it a colour."""
    if states[State.STUCK]:
        return f"{states[State.STUCK]:,} stuck", State.STUCK
    if findings:
        return counted(findings, "finding"), "findings"
    if not is_whole or states[State.UNKNOWN]:
        return "Not fully checked", State.UNKNOWN
    for state in (State.PROGRESSING, State.WAITING):
        if states[state]:
            return f"{states[state]:,} {state}", state
    if empty := sum(each.state != State.HEALTHY for each in members):
        where = f" on {counted(empty, 'cluster')}" if members[1:] else ""
        return f"No operator found{where}", State.UNKNOWN
    return "Healthy", State.HEALTHY


def _printable(value: object) -> object:
    """Escaping alone would let through a character that turns the direction of the text."""
    if hasattr(value, "__html__"):  # what a macro has rendered
        return value
    return "\n".join(map(terminal.printable, str(value).split("\n")))
