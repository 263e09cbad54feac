"""A finding as both commands print it."""

import itertools
from collections.abc import Iterator

from functions.cli import terminal
from functions.core.model.findings import Finding
from functions.core.model.objects import AnyRef
from functions.diagnosis.coverage import Coverage
from functions.diagnosis.wording import short_name, some_of


def show_heading(finding: Finding, note: str = "", lead: str = "") -> None:
    terminal.paragraph(f"{finding.rule}{note}: {finding.subject.ref}", bold=True, lead=lead)


def show_finding(
    finding: Finding, note: str = "", lead: str = "", clusters: str = "", with_remedy: bool = True
) -> None:
    show_heading(finding, note, lead)
    terminal.row("Clusters", clusters)
    terminal.row("Problem", finding.problem)
    if has_chain(finding):
        terminal.line()
        for text, is_cause in tree(finding, "  ", terminal.can_draw()):
            terminal.line(text, "red" if is_cause else None)
        terminal.line()
    for label, text in facts(finding):
        terminal.row(label, text)
    if with_remedy:
        terminal.row_with_listing("Remedy", finding.remedy)


def has_chain(finding: Finding) -> bool:
    """One link on the subject would only repeat the heading and the evidence."""
    return any(link.ref != finding.subject.ref for link in finding.chain)


def facts(finding: Finding) -> list[tuple[str, str]]:
    """Each with its label."""
    is_drawn = has_chain(finding) and finding.chain[-1].says == finding.evidence
    rows = [] if is_drawn else [("Evidence", finding.evidence)]
    if finding.affects:
        rows.append(("Affects", some_of([short_name(ref) for ref in finding.affects])))
    if not set(finding.blocks) <= {ref.name for ref in finding.affects}:
        noun = "Subscription" if len(finding.blocks) == 1 else "Subscriptions"
        rows.append(("Blocks", f"{noun} {some_of(list(finding.blocks))}"))
    return rows


def steps(finding: Finding) -> list[tuple[AnyRef, list[str]]]:
    """The chain with each object once in a row, and all that it says."""
    return [
        (ref, list(dict.fromkeys(link.says for link in links if link.says)))
        for ref, links in itertools.groupby(finding.links, key=lambda link: link.ref)
    ]


def tree(finding: Finding, indent: str = "", can_draw: bool = True) -> Iterator[tuple[str, bool]]:
    """The chain's lines, and whether each is about its last object, the cause."""
    corner, bar = ("└─ ", "│ ") if can_draw else ("`- ", "| ")
    chain, namespace = steps(finding), None
    for depth, (ref, sayings) in enumerate(chain):
        is_cause = depth == len(chain) - 1
        name = f"{ref.kind.name} {ref.name}" if ref.namespace == namespace else str(ref)
        namespace = ref.namespace
        lead = indent + " " * (len(corner) * (depth - 1)) + corner if depth else indent
        below = " " * len(lead) + ("  " if is_cause else bar)
        lines = terminal.wrapped(f"{name}{'  <- cause' if is_cause else ''}", lead, below)
        lines += [line for says in sayings for line in terminal.wrapped(says, below, below)]
        yield from ((line, is_cause) for line in lines)


def show_gaps(coverage: Coverage) -> None:
    for cause, text in coverage.describe_gaps():
        color = "red" if cause in ("forbidden", "error") else "yellow"
        terminal.paragraph(text, color, lead="Not checked: ")
