"""The safe repairs, within `opmedic fix`. They pass the same gates and budgets as anywhere."""

from functions.core.cures.steps import delete, edit
from functions.core.kube.api import Api
from functions.core.model.actions import Action, Delete
from functions.core.model.findings import Finding
from functions.core.model.fixes import FixStep
from functions.core.model.gaps import Gaps
from functions.core.model.results import Result
from functions.core.records.history import MANAGED_FIELDS, changes_of
from functions.core.records.home import Home
from functions.diagnosis.coverage import Coverage, ShowProgress
from functions.registry import RULES
from functions.repairing.journals import Journals
from functions.repairing.run import Run
from functions.repairing.selection import Selection
from functions.repairing.terms import Terms
from functions.repairing.waiting import wait_out_grace


def steps_of(finding: Finding) -> list[FixStep]:
    """Only to show and to put back. The repair itself decides again, on fresh reads."""
    return list(map(_as_step, finding.actions))


def _as_step(action: Action) -> FixStep:
    obj = action.object
    if isinstance(action, Delete):
        return delete(obj, f"Delete {obj.kind.name} {obj.name}.", at_source=False)
    part = f"the {action.subresource} of " if action.subresource else ""
    kept = (each for each in changes_of(obj, action.changes) if each.path != MANAGED_FIELDS)
    return edit(obj, f"Change {part}{obj.kind.name} {obj.name}.", *kept, at_source=False)


def repair(
    finding: Finding, api: Api, terms: Terms, home: Home, seconds: float, show: ShowProgress
) -> Result:
    settings, functions = terms.settings, [RULES[finding.rule].function]
    journals = Journals(settings, api.connection, home, as_lines=False)
    everything, coverage = Selection((), ()), Coverage(settings, Gaps())
    run = Run(api, functions, settings, home, "", everything, coverage, terms, journals)
    results = run.repair_only([finding], show)
    results = wait_out_grace(run, results, seconds, show)
    journals.finish_sending()
    return results[-1]
