"""A result, or the recovery after it, as a Kubernetes Event."""

import contextlib
import hashlib
import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from functions.core.kube.api import Api
from functions.core.model.errors import Conflict, NotFound, OpmedicError, Unavailable
from functions.core.model.face import timestamp
from functions.core.model.objects import AnyRef, Ref
from functions.core.model.recovery import Progress
from functions.core.model.results import Outcome, Result, StepOutcome
from functions.core.model.settings import Settings
from functions.core.records.history import RepairRecord
from functions.core.records.home import Home
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.records import EVENT

_MAX_MESSAGE_BYTES = 4000
_EVENT_SECONDS = 2  # of its own, since a repair at the deadline still deserves its record


@dataclass(frozen=True)
class _Note:
    rule: str
    outcome: str
    message: str
    is_normal: bool
    identity: str = ""  # notes that share it share one Event


def leave_event(api: Api, result: Result, settings: Settings, home: Home) -> Result:
    """Returns the result, with why the Event could not be written, if so."""
    is_undecided = result.outcome == Outcome.WAITING and not result.finding.announces_its_repair
    is_down = result.outcome == Outcome.FAILED and isinstance(result.error, Unavailable)
    has_passed = result.outcome == Outcome.LOST_RACE and not result.gave_up
    if is_undecided or result.may_pass or is_down or has_passed:
        return result
    finding, repaired = result.finding, result.outcome == Outcome.REPAIRED
    # Each repair gets an Event of its own. Whatever else lasts has one, which is kept fresh.
    identity = "" if repaired else f"{finding.rule} {finding.subject.uid} {result.outcome}"
    is_normal = (repaired and not result.error) or result.outcome == Outcome.IGNORED
    note = _Note(finding.rule, result.outcome, _message(result), is_normal, identity)
    try:
        _leave(api, note, finding.event_on, settings, home)
    except OpmedicError as error:
        return replace(result, event_error=str(error))
    return result


def leave_recovery_event(
    api: Api, record: RepairRecord, about: AnyRef, settings: Settings, home: Home
) -> None:
    rule = record.summary.rule
    is_back = record.recovery == Progress.RECOVERED
    message = (
        f"{'Recovered' if is_back else 'Not recovered'} {record.seconds_taken} s "
        f"after the repair of {rule} on {record.summary}: {record.recovery_says}."
    )
    _leave(api, _Note(rule, record.recovery, message, is_back), about, settings, home)


def _leave(api: Api, note: _Note, about: AnyRef, settings: Settings, home: Home) -> None:
    if not home.is_in_cluster:
        return
    api = api.within(_EVENT_SECONDS)
    if settings.excludes(_namespace_for(about)):
        about = NAMESPACE.ref("", home.name(api))
    _write(api, note, about, datetime.now(UTC))


def _namespace_for(about: AnyRef) -> str:
    # Kubernetes takes the Events of a cluster-scoped object only in `default`.
    return about.name if about.kind == NAMESPACE else about.namespace or "default"


def _write(api: Api, note: _Note, about: AnyRef, now: datetime) -> None:
    namespace = _namespace_for(about)
    digest = hashlib.sha256(note.identity.encode()).hexdigest()[:16]
    suffix = digest if note.identity else secrets.token_hex(8)
    ref = Ref(EVENT, namespace, f"opmedic-{note.rule}.{suffix}")
    message = note.message.encode()[:_MAX_MESSAGE_BYTES].decode(errors="ignore")
    latest = {"message": message, "lastTimestamp": timestamp(now)}
    if note.identity:
        with contextlib.suppress(NotFound):
            api.patch(ref, latest)
            return
    event = {
        "apiVersion": EVENT.api_version,
        "kind": EVENT.name,
        "metadata": {
            "name": ref.name,
            "labels": {"app.kubernetes.io/managed-by": "opmedic", "opmedic/rule": note.rule},
        },
        "involvedObject": {
            "apiVersion": about.kind.api_version,
            "kind": about.kind.name,
            "namespace": namespace if about.kind == NAMESPACE else about.namespace,
            "name": about.name,
            "uid": about.uid,
        },
        "type": "Normal" if note.is_normal else "Warning",
        "reason": note.outcome.title().replace("-", ""),
        "source": {"component": "opmedic"},
        "reportingComponent": "opmedic",
        "firstTimestamp": timestamp(now),
        "count": 1,
        **latest,
    }
    with contextlib.suppress(Conflict):  # another replica was first
        api.create(ref, event)


def _message(result: Result) -> str:
    finding, repaired = result.finding, result.outcome == Outcome.REPAIRED
    all_done = repaired and all(step.outcome == StepOutcome.DONE for step in result.steps)
    verdict = "Note" if all_done else "Partly done" if repaired else "Not repaired"
    parts = [
        f"{finding.rule} on {finding.subject.ref}: {finding.evidence}.",
        f"Blocks {', '.join(finding.blocks[:10])}." if finding.blocks else "",
        f"{verdict}: {result.reason}." if result.reason else "",
        f"Steps: {'; '.join(map(str, result.steps))}." if result.steps else "",
        f"{'Done' if all_done else 'Remedy'}: {finding.remedy}",
    ]
    return " ".join(filter(None, parts))
