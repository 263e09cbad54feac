"""`diagnose --wait`: diagnosing again and again, until the answer is final or time is up."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from functions.core.kube.api import Api
from functions.core.kube.live import CachedView
from functions.core.model.errors import Unavailable
from functions.core.model.findings import Finding
from functions.core.model.operators import State
from functions.core.model.settings import Settings
from functions.core.model.view import TolerantView
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.pods import Pod
from functions.core.resources.workloads import Workload
from functions.diagnosis.coverage import ShowProgress
from functions.diagnosis.inspection import inspect_live
from functions.diagnosis.installed import Installation
from functions.diagnosis.names import UnknownName
from functions.diagnosis.report import ERROR_EXIT, FINDINGS_EXIT, Report
from functions.diagnosis.where import Where
from functions.diagnosis.wording import short_name, some_of

TIMED_OUT_EXIT = 3
PAUSE_SECONDS = 2.0


def looks(seconds: float) -> Iterator[bool]:
    """Paces a loop, and says whether this is its last round. It rests as long as a round took."""
    deadline = time.monotonic() + seconds
    while (begun := time.monotonic()) < deadline:
        yield False
        now = time.monotonic()
        time.sleep(max(0, min(max(PAUSE_SECONDS, now - begun), deadline - now)))
    yield True


class Sightings:
    """For how long each thing has been seen in every look."""

    def __init__(self) -> None:
        self._since: dict[object, float] = {}

    def note(self, seen: Sequence[object]) -> dict[object, float]:
        now = time.monotonic()
        self._since = {each: self._since.get(each, now) for each in seen}
        return {each: now - since for each, since in self._since.items()}


def wait_until_healthy(
    where: Where,
    named: Sequence[str],
    settings: Settings,
    use_installed: bool,
    seconds: float,
    show: ShowProgress,
) -> tuple[Report | UnknownName, int]:
    """The last report, or why there is none yet, and the exit code."""
    api, sightings = replace(where, namespace="").connect(), Sightings()
    was_missing = False
    for is_last in looks(seconds):
        try:
            report = inspect_live(
                api.afresh(),
                where,
                named,
                settings,
                use_installed,
                lambda _: None,
                was_missing=was_missing,
            )
            was_missing = False
            code = _verdict(report, api, settings, sightings.note, is_last)
        except UnknownName as unknown:
            if is_last:
                return unknown, TIMED_OUT_EXIT
            was_missing = True
            show(f"Waiting: {unknown}")
        except Unavailable as error:
            if is_last:
                raise
            show(f"Waiting: {error}")
        else:
            if code is not None:
                return report, code
            show(f"Waiting: {what_is_not_healthy(report) or 'no operator exists yet'}")
    note = f"It did not become healthy within {seconds:g} s."
    return replace(report, notes=[*report.notes, note]), TIMED_OUT_EXIT


def what_is_not_healthy(report: Report) -> str:
    others = (each for each in report.operators if each.state != State.HEALTHY)
    words = [f"{short_name(each.ref)} is {each.state} ({each.why.rstrip('.')})" for each in others]
    return some_of(words or [each.finding.problem for each in report.assessments])


def _verdict(
    report: Report,
    api: Api,
    settings: Settings,
    note: Callable[[Sequence[object]], dict[object, float]],
    is_last: bool,
) -> int | None:
    """Bad news must be seen twice, since one look may fall between two writes of a controller."""
    is_there = report.operators or _names_an_object(report)
    report = report if _names_an_object(report) else _without_the_silenced(report)
    errors = [str(e) for e in report.coverage.gaps.errors if not isinstance(e, Unavailable)]
    lasted = note([*(each.finding.key for each in report.assessments), *errors])
    for each in report.assessments:
        seconds = lasted[each.finding.key]
        is_sure = seconds >= settings.grace_seconds if each.may_pass else seconds or is_last
        is_in_hand = each.is_repairable and Installation.find(api, settings).settings
        if is_sure and not is_in_hand and not _is_being_replaced(each.finding, api):
            return FINDINGS_EXIT
    if report.coverage.has_errors:
        return ERROR_EXIT if is_last or any(lasted[each] for each in errors) else None
    return 0 if is_there and not what_is_not_healthy(report) else None


def _names_an_object(report: Report) -> bool:
    """A namespace stands for the operators in it."""
    return any(each.kind != NAMESPACE for each in report.names)


def _without_the_silenced(report: Report) -> Report:
    """A known fault must not fail every pipeline of the cluster."""
    hushed = {ref for each in report.assessments if each.silenced for ref in each.affected}
    hushed -= {ref for each in report.unsilenced for ref in each.affected}
    others = [each for each in report.operators if each.ref not in hushed]
    return replace(report, operators=others, assessments=report.unsilenced)


def _is_being_replaced(finding: Finding, api: Api) -> bool:
    """A failing pod of the old version, while the rollout that may cure it is under way."""
    view = TolerantView(CachedView(api))
    along = (view.get(link.ref) for link in finding.chain if isinstance(finding.subject, Pod))
    workload = next((each for each in along if isinstance(each, Workload)), None)
    if not workload or workload.is_past_its_deadline:
        return False
    newest = workload.pods(view)[:1]
    is_old = any(pod.owners[0].name != finding.subject.owners[0].name for pod in newest)
    return is_old or not workload.is_observed
