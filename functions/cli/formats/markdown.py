"""`-o markdown`, for a ticket. No text of a cluster becomes markup, a link or a ping."""

import re
from collections.abc import Iterable, Iterator, Sequence

from functions.cli import terminal
from functions.cli.formats import fix_layout, layout
from functions.core.model.fixes import Fix
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.fleet import Fleet, contexts_of
from functions.diagnosis.report import Report
from functions.diagnosis.spread import operators_by_cluster
from functions.diagnosis.wording import counted, short_name

_COMMAND_WIDTH = 80
# A word between its punctuation. Any but a plain one is set as code, in which nothing is markup.
_WORD = re.compile(r"""([("']*)(.*?)([)"'.,;:?!]{0,4})""")
_PLAIN = re.compile(r"(?![A-Z]+-\d)[A-Za-z0-9]+([-',][A-Za-z0-9]+)*%?")


def of_report(report: Report) -> str:
    blocks = ["## opmedic diagnosis", _text(str(report.provenance)), f"**{_text(report.summary)}**"]
    blocks += _operators(report)
    for number, diagnosis in enumerate(report.ranked, 1):
        blocks += _diagnosis(number, diagnosis)
    return _document([*blocks, *_rest(report, "### Notes")])


def of_fleet(fleet: Fleet) -> str:
    rows = [(each.state, each.context, each.summary) for each in fleet.ranked]
    blocks = ["## opmedic diagnosis", _text(fleet.heading), f"**{_text(fleet.summary)}**"]
    blocks.append(_table(("State", "Cluster", "Summary"), rows))
    if spreads := operators_by_cluster(fleet):
        cells = [(s.state, short_name(s.operator), s.version, s.where) for s in spreads]
        blocks.append(_table(("State", "Operator", "Version", "Clusters"), cells))
    for number, fault in enumerate(fleet.faults, 1):
        (context, first), *others = fault
        on = f"{', '.join(contexts_of(fault))}{f' (shown for {context})' if others else ''}"
        blocks += _diagnosis(number, first, on)
        also = [f"{c}: {d.finding.subject.ref}: {d.finding.evidence}" for c, d in others]
        blocks.append(_items(("Also on", each) for each in also))
    for report in fleet.reports:
        blocks += _rest(report, f"### Notes on {_text(report.provenance.cluster)}")
    return _document(blocks)


def _operators(report: Report) -> Iterator[str]:
    if listed := report.listed_operators:
        rows = [(o.state, short_name(o.ref), o.version, report.why(o)) for o in listed]
        yield _table(("State", "Operator", "Version", "Why"), rows)
    if folded := len(report.operators) - len(listed):
        yield f"Not listed: {counted(folded, 'healthy operator')}."


def _diagnosis(number: int, diagnosis: Assessment, clusters: str = "") -> Iterator[str]:
    finding = diagnosis.finding
    yield f"### {number}. {finding.rule}{diagnosis.tag}: {_text(str(finding.subject.ref))}"
    yield _items([("Clusters", clusters), ("Problem", finding.problem)])
    if layout.has_chain(finding):
        yield _fenced("text", [line for line, _ in layout.tree(finding)])
    remedy, *listing = finding.remedy.rstrip("\n").split("\n")
    notes = [*diagnosis.notes, ("Caveat", diagnosis.caveat)]
    if finding.fix:
        yield _items(layout.facts(finding))
        yield from _fix(finding.fix, diagnosis.fix_command)
    yield _items([*([] if finding.fix else layout.facts(finding)), *notes, ("Remedy", remedy)])
    yield _fenced("text", listing)
    for label, script in diagnosis.scripts:
        yield f"{_text(label)}:"
        yield _fenced("sh", script.lines(_COMMAND_WIDTH))


def _fix(fix: Fix, command: str) -> Iterator[str]:
    yield f"**Fix:** {_text(fix.only_printed)}".rstrip()
    yield _fenced("sh", [command] if command else [])
    for number, step in enumerate(fix.steps, 1):
        changes, details = list(map(str, step.changes)), fix_layout.details(step)
        below = (f"\n   - {_code(each) if each in changes else _text(each)}" for each in details)
        yield f"{number}. {_text(step.says)}{''.join(below)}"
        yield _fenced("yaml", fix_layout.listing(step))


def _rest(report: Report, heading: str) -> list[str]:
    gaps = [("Not checked", text) for _, text in report.coverage.describe_gaps()]
    blocks = [_items([*gaps, *(("Note", note) for note in report.notes)])]
    if report.repair_command:
        blocks += [
            "To see the planned repairs and confirm them, run:",
            _fenced("sh", [report.repair_command]),
        ]
    return [heading, *blocks] if any(blocks) else []


def _document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def _items(facts: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- **{label}:** {_text(text)}" for label, text in facts if text)


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    # A bar ends a cell even inside code, and renderers differ on how to escape one.
    cells = ([_text(cell.replace("|", r"\x7c")) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *cells))


def _fenced(language: str, lines: Sequence[str]) -> str:
    body = "\n".join(map(terminal.printable, lines))
    fence = _backticks_around(body, at_least=3)
    return f"{fence}{language}\n{body}\n{fence}" if lines else ""


def _text(text: str) -> str:
    return " ".join(map(_word, terminal.printable(text).split()))


def _word(word: str) -> str:
    if re.fullmatch(r"\[\d+\]", word):  # a finding's number
        return f"\\{word}"
    match = _WORD.fullmatch(word)
    assert match
    before, core, after = match.groups()
    if not core or _PLAIN.fullmatch(core):
        return word
    return f"{before}{_code(core)}{after}"


def _code(text: str) -> str:
    line = " ".join(terminal.printable(text).split())
    ticks, pad = _backticks_around(line), " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def _backticks_around(text: str, at_least: int = 1) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
