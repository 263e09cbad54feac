"""Which findings the person has named. `--yes` and `--set` go further for those."""

from collections.abc import Collection

from functions.core.model.errors import OpmedicError
from functions.core.model.findings import Finding
from functions.diagnosis.focus import Focus
from functions.diagnosis.report import Report
from functions.diagnosis.wording import some_of


def name_to_give(finding: Finding, report: Report) -> str:
    """Nothing if it was named. To name a namespace is not to name all in it, and to name an
    operator is not to name a cause that it shares with others, such as a catalog."""
    named = report.focus.objects
    has_all_operators = bool(finding.affects) and named.issuperset(finding.affects)
    is_named = has_all_operators or not named.isdisjoint([finding.subject.ref, finding.named_after])
    return "" if is_named else finding.fix_name


def require_one_place_each(report: Report) -> None:
    """KIND/NAME stands for that name in every namespace. That suits only a diagnosis."""
    found = [each.finding for each in report.unsilenced]
    for name in (each for each in report.names if not each.namespace):
        meant = (e for e in report.focus.objects if (e.kind, e.name) == (name.kind, name.name))
        broken = (e for e in meant if any(map(Focus(objects=frozenset([e])).wants, found)))
        if (homes := sorted(each.namespace for each in broken))[1:]:
            raise OpmedicError(
                f"{name.kind.name} {name.name} has a finding in namespaces {some_of(homes)}. "
                "Say which one you mean with -n"
            )


def wanted_elsewhere(keys: Collection[str], finding: Finding, report: Report) -> set[str]:
    """Those of these choices that another finding asks for too."""
    others = (each.finding for each in report.unsilenced if each.finding is not finding)
    fixes = (each.fix for each in others if each.fix and not each.fix.only_printed)
    return {need.key for fix in fixes for need in fix.needs if need.key in keys}
