"""`-o table`, the default."""

from functions.cli import terminal
from functions.cli.formats import fix_layout, layout
from functions.core.model.operators import State
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.fleet import Fleet, contexts_of
from functions.diagnosis.report import Report
from functions.diagnosis.spread import operators_by_cluster
from functions.diagnosis.wording import counted, short_name

_INDEXED_FROM = 3  # findings, which by then fill more than a screen
_COMMAND_INDENT = " " * 4
_COLORS: dict[str, str] = {
    State.STUCK: "red",
    State.UNKNOWN: "yellow",
    State.PROGRESSING: "cyan",
    State.HEALTHY: "green",
    "findings": "yellow",
    "error": "red",
}


def show_report(report: Report) -> None:
    for line in report.provenance.lines:
        terminal.paragraph(line)
    if report.operators or report.assessments:
        terminal.line()
    _show_operators(report)
    for number, diagnosis in enumerate(report.ranked, 1):
        _show_diagnosis(number, diagnosis)
        terminal.line()
    _show_index(report.ranked)
    healthy = report.is_healthy
    terminal.paragraph(report.summary, "green" if healthy else None, bold=not healthy)
    _show_rest(report)


def show_fleet(fleet: Fleet) -> None:
    terminal.paragraph(fleet.heading)
    terminal.line()
    _show_clusters(fleet)
    for number, fault in enumerate(fleet.faults, 1):
        (context, first), *others = fault
        on = f"{', '.join(contexts_of(fault))}{f' (shown for {context})' if others else ''}"
        _show_diagnosis(number, first, on)
        for context, other in others:
            mine, theirs = first.finding, other.finding
            if (mine.subject.ref, mine.evidence) != (theirs.subject.ref, theirs.evidence):
                terminal.row("Also", f"{context}: {theirs.subject.ref}: {theirs.evidence}")
        terminal.line()
    _show_index([first for (_, first), *_ in fleet.faults])
    for member in fleet.ranked:
        report = member.report
        if not report or report.notes or report.repair_command or not report.coverage.is_whole:
            terminal.line(f"On {member.context}", bold=True)
            if report:
                _show_rest(report)
            else:
                terminal.paragraph(member.error, "red", lead="Error: ")
            terminal.line()
    terminal.paragraph(fleet.summary, bold=True)


def _show_clusters(fleet: Fleet) -> None:
    """Names of contexts come last, so that a long one pushes nothing off its row."""
    rows = [((m.state, *_counts(m.report), m.context), _COLORS.get(m.state)) for m in fleet.ranked]
    terminal.table(("STATE", "HEALTHY", "FINDINGS", "CLUSTER"), rows, of_names=True)
    terminal.line()
    if spreads := operators_by_cluster(fleet):
        rows = [
            ((s.state, short_name(s.operator), s.version or "-", s.where), _COLORS.get(s.state))
            for s in spreads
        ]
        terminal.table(("STATE", "OPERATOR", "VERSION", "CLUSTERS"), rows, of_names=True)
        terminal.line()


def _counts(report: Report | None) -> tuple[str, str]:
    if not report:
        return "-", "-"
    findings = str(len(report.assessments))
    if silenced := len(report.assessments) - len(report.unsilenced):
        findings += f" ({silenced} silenced)"
    return f"{report.states[State.HEALTHY]}/{len(report.operators)}", findings


def _show_operators(report: Report) -> None:
    listed = report.listed_operators
    rows = [
        ((o.state, short_name(o.ref), o.version or "-", report.why(o)), _COLORS.get(o.state))
        for o in listed
    ]
    if rows:
        has_why = any(cells[-1] for cells, _ in rows)
        terminal.table(("STATE", "OPERATOR", "VERSION", "WHY" if has_why else ""), rows)
    if folded := len(report.operators) - len(listed):
        count = counted(folded, "healthy operator")
        terminal.line(f"and {count}" if rows else count, "green")
    if report.operators:
        terminal.line()


def _show_diagnosis(number: int, diagnosis: Assessment, clusters: str = "") -> None:
    layout.show_finding(
        diagnosis.finding, diagnosis.tag, f"[{number}] ", clusters, with_remedy=False
    )
    if diagnosis.fix_command:
        terminal.line(f"{'  Fix':<12}{diagnosis.fix_command}", "cyan", bold=True)
    if fix := diagnosis.finding.fix:
        terminal.row("Fix", fix.only_printed, "yellow")
        fix_layout.show_steps(fix.steps, " " * 12)
    terminal.row_with_listing("Remedy", diagnosis.finding.remedy)
    for label, text in diagnosis.notes:
        is_good = label == "opmedic" and diagnosis.is_repairable
        terminal.row(label, text, "green" if is_good else "yellow")
    for label, script in diagnosis.scripts:
        terminal.line(f"  {label}")
        for line in script.lines(terminal.width() - len(_COMMAND_INDENT)):
            terminal.line(_COMMAND_INDENT + line, "cyan")
    if diagnosis.caveat:
        terminal.row("Caveat", diagnosis.caveat, "yellow")


def _show_index(ranked: list[Assessment]) -> None:
    if len(ranked) < _INDEXED_FROM:
        return
    for number, each in enumerate(ranked, 1):
        terminal.line(f"[{number}] {each.finding.rule}{each.tag}: {each.finding.subject.ref}")
    terminal.line()


def _show_rest(report: Report) -> None:
    layout.show_gaps(report.coverage)
    for note in report.notes:
        terminal.paragraph(note)
    if report.repair_command:
        repairable = sum(each.is_repairable for each in report.assessments)
        terminal.line(f"To see a repair plan for {repairable} of them and confirm it, run:")
        terminal.line(_COMMAND_INDENT + report.repair_command, "cyan")
