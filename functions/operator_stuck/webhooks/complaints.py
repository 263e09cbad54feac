"""Calls that fail now, as their callers or the server tell it.

Every restart of a server fails a few calls, and Events and conditions outlive their cause. So a
complaint counts only if it has gone on, and is newer than the last thing that may have cured it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from functions.core.model.objects import shortened
from functions.core.model.view import TolerantView, View
from functions.core.operators.allowances import MOMENT, START, has_lasted
from functions.core.operators.custom_resources import resources_of
from functions.core.operators.hooks import Hook
from functions.core.operators.logs.errors import (
    CertificateRefused,
    ConversionFailed,
    Known,
    WebhookFailed,
    Why,
)
from functions.core.operators.logs.judging import Logged
from functions.core.operators.logs.network import why_in
from functions.core.operators.logs.reading import Log
from functions.core.operators.logs.recognition import errors_in
from functions.core.resources.cluster import Crd
from functions.core.resources.pods import POD
from functions.core.resources.records import EVENT, Event
from functions.core.resources.services import ApiService
from functions.core.resources.workloads import DEPLOYMENT, REPLICA_SET, STATEFUL_SET
from functions.operator_stuck.webhooks.ca_bundles import last_renewal
from functions.operator_stuck.webhooks.routes import CallPath

_LONGEST_PAUSE = timedelta(minutes=20)  # a controller tries again within 17
_REPEATED = 3
_CLIENT = re.compile(r"handshake error from \[?([0-9a-f.:]{3,45}?)\]?:\d+:")
# Pods that make the control plane's calls.
_CONTROL_PLANE = re.compile(r"apiserver|konnectivity|tunnel|vpn|aks-link")

Failure = WebhookFailed | ConversionFailed


@dataclass(frozen=True)
class FailedCall:
    why: Why
    by: str  # such as "an Event of ReplicaSet shop/web-1"
    quote: str
    first: datetime | None
    last: datetime | None
    service: tuple[str, str] = ("", "")  # the namespace and name that were called, if it says


def of_callers(route: CallPath, logs: Sequence[Log], now: datetime) -> FailedCall | None:
    hook, declared_in = route.hook, route.hook.declared_in
    if isinstance(declared_in, ApiService):
        return _of_the_aggregator(declared_in, now)
    if isinstance(declared_in, Crd) and (own := _of_a_list(declared_in, route.view, now)):
        return own if has_lasted(START, now, *_changes(route, now)) else None
    called = (hook.service.namespace, hook.service.name), ("", "")
    heard = [*route.view.index(_in_the_cluster, "").get(_key_of(hook), []), *_logged(hook, logs)]
    if not (heard := [each for each in heard if each.service in called and each.last]):
        return None
    changes = _changes(route, now)
    heard = [each for each in heard if each.last and _follows(each.last, changes)]
    starts = [each.first or each.last or now for each in heard]
    current = [each for each in heard if _is_current(each, now)]
    newest = max(current, key=lambda each: (each.last, each.by), default=None)
    if not (newest and newest.last):
        return None
    until = newest.last if newest.first else now
    return newest if until - min(starts) >= MOMENT else None


def has_just_failed(route: CallPath, logs: Sequence[Log], now: datetime) -> bool:
    """By the operator's log, and since the last change, though too briefly for a complaint."""
    times = [each.last for each in _logged(route.hook, logs) if _is_current(each, now)]
    return any(each and has_lasted(timedelta(), each, *_changes(route, now)) for each in times)


def _is_current(complaint: FailedCall, now: datetime) -> bool:
    """A condition has no `first`. It tells when the trouble began, and goes when that ends."""
    return not (complaint.first and has_lasted(_LONGEST_PAUSE, now, complaint.last))


def _follows(time: datetime, changes: Sequence[datetime | None]) -> bool:
    return not any(changes) or has_lasted(MOMENT, time, *changes)


def _changes(route: CallPath, now: datetime) -> list[datetime | None]:
    """Any of these may have been the cure."""
    edited = filter(None, [route.hook.declared_in, route.service])
    ready = (pod.condition("Ready").since or pod.created for pod in route.pods)
    return [
        *(each.last_write or each.created for each in edited),
        *ready,
        last_renewal(route.hook, now),
    ]


def of_the_server(route: CallPath, logs: Sequence[Log]) -> FailedCall | None:
    """A scraper of metrics that distrusts the certificate leaves the same line in the log."""
    for log in logs:
        if not (route.service and route.service.selects(log.pod.labels)):
            continue
        for logged in (each for each in log.history if isinstance(each.error, CertificateRefused)):
            if _goes_on(logged, route, log.now) and not _is_from_another_pod(
                logged.quote, route.view
            ):
                by = f"the log of pod {log.pod.name}"
                return FailedCall(Why.UNKNOWN, by, logged.quote, logged.first, logged.last)
    return None


def _goes_on(logged: Logged[Known], route: CallPath, now: datetime) -> bool:
    """A webhook is called only when someone writes, so its refusals can be hours apart."""
    if not (logged.first and logged.last) or has_lasted(_LONGEST_PAUSE, now, logged.last):
        return False
    if logged.recurs:
        return _follows(logged.last, _changes(route, now))
    is_spread = logged.count >= _REPEATED and logged.last - logged.first >= _LONGEST_PAUSE
    return is_spread and _follows(logged.first, _changes(route, now))


def _is_from_another_pod(line: str, view: TolerantView) -> bool:
    if not (client := _CLIENT.search(line)):
        return False
    return any(
        pod.address == client[1]
        and not (pod.uses_host_network or pod.is_terminal or _CONTROL_PLANE.search(pod.name))
        for pod in view.matching(POD, fields=f"status.podIP={client[1]}")
    )


def _of_the_aggregator(api: ApiService, now: datetime) -> FailedCall | None:
    available = api.condition("Available")
    if available.status != "False" or not has_lasted(START, now, available.since):
        return None
    why = Why.NO_ENDPOINTS if "Endpoints" in available.reason else why_in(available.message)
    return FailedCall(why, "its condition Available", shortened(available.message), None, now)


def _of_a_list(crd: Crd, view: View, now: datetime) -> FailedCall | None:
    for each in resources_of([crd.name], view):
        if failure := each.conversion_failure:
            return FailedCall(
                failure.why, "a list of its resources", shortened(each.quote), now, now
            )
    return None


def is_named_in(message: str, hook: Hook) -> bool:
    """Whether the message tells of a failed call to it."""
    return any(_key(each) == _key_of(hook) for each in _failures_in(message))


def _logged(hook: Hook, logs: Sequence[Log]) -> Iterator[FailedCall]:
    for log in logs:
        for each in log.errors(Known):
            if isinstance(each.error, Failure) and _key(each.error) == _key_of(hook):
                by = f"the log of pod {log.pod.name}"
                yield _complaint(each.error, by, each.quote, each.first, each.last)


def _in_the_cluster(source: View, _namespace: str) -> dict[str, list[FailedCall]]:
    """An index, by the name of the webhook or of the kind that is converted."""
    view, heard = TolerantView(source), defaultdict(list)
    events = view.matching(EVENT, fields="type=Warning")
    for event in events:
        for failure in _failures_in(event.message):
            if not _has_passed(event, view):
                by = f"an Event of {event.about_kind} {event.namespace}/{event.about_name}"
                times = event.first_seen or event.event_time or event.last_seen, event.last_seen
                heard[_key(failure)].append(_complaint(failure, by, event.message, *times))
    # The condition keeps its first message, whatever refuses the pods by now.
    retold = {
        (each.namespace, each.about_name.rpartition("-")[0])
        for each in events
        if (each.about_kind, each.reason) == (REPLICA_SET.name, "FailedCreate")
        and not _failures_in(each.message)
    }
    for each in view.list(DEPLOYMENT):
        if each.shows("ReplicaFailure") and (each.namespace, each.name) not in retold:
            said = each.condition("ReplicaFailure")
            for failure in _failures_in(said.message):
                complaint = _complaint(failure, str(each.ref), said.message, None, said.since)
                heard[_key(failure)].append(complaint)
    return heard


def _has_passed(event: Event, view: TolerantView) -> bool:
    """It has got its pods since."""
    owners = {
        REPLICA_SET.name: DEPLOYMENT.ref(event.namespace, event.about_name.rpartition("-")[0]),
        STATEFUL_SET.name: STATEFUL_SET.ref(event.namespace, event.about_name),
    }
    owner = view.get(owners[event.about_kind]) if event.about_kind in owners else None
    return bool(owner and owner.is_settled and not owner.shows("ReplicaFailure"))


def _failures_in(message: str) -> list[Failure]:
    errors = errors_in(message) if "webhook" in message else []
    return [each for each in errors if isinstance(each, Failure)]


def _complaint(
    failure: Failure, by: str, quote: str, first: datetime | None, last: datetime | None
) -> FailedCall:
    service = failure.namespace, failure.service
    return FailedCall(failure.why, by, shortened(quote), first, last, service)


def _key(failure: Failure) -> str:
    if isinstance(failure, WebhookFailed):
        return failure.webhook
    return f"{failure.kind}.{failure.group}"


def _key_of(hook: Hook) -> str:
    if isinstance(hook.declared_in, Crd):
        return f"{hook.declared_in.kind_name}.{hook.declared_in.group}"
    return hook.webhook.name if hook.webhook else ""
