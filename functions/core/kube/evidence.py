"""Reads logs and custom resources from a live cluster. What fails is a gap, and never an error."""

import json
from collections.abc import Sequence
from functools import partial

from functions.core.kube.api import Api
from functions.core.model.errors import (
    ApiError,
    Forbidden,
    NotFound,
    NotInstalled,
    OutOfTime,
    Unavailable,
)
from functions.core.model.evidence import (
    ONLY_THE_FIRST,
    SAMPLE_SIZE,
    TAIL_BYTES,
    TAIL_LINES,
    ContainerRun,
    Sample,
    Tail,
)
from functions.core.model.face import json_of
from functions.core.model.gaps import Cause
from functions.core.model.objects import Kind, Other, Query, shortened
from functions.core.resources.pods import POD

_CALL_SECONDS = 10
_MOST_SENT = 2 * TAIL_BYTES
_REASON = 300
_MAY_NOT = "this account may not read them"


def tails(api: Api, runs: Sequence[ContainerRun]) -> list[Tail | None]:
    answers = api.gathered.answers(runs, partial(_tail, _aside(api)))
    for run, answer in zip(runs, answers, strict=True):
        if isinstance(answer, ApiError) and not isinstance(answer, NotFound):
            _note(api, "logs", f"the log of pod {run.namespace}/{run.pod}", answer)
    return [each if isinstance(each, Tail) else None for each in answers]


def samples(
    api: Api, kinds: Sequence[Kind[Other]], namespace: str = ""
) -> list[Sample[Other] | None]:
    found: list[Sample[Other] | None] = []
    answers = api.gathered.answers(
        [Query(k, namespace) for k in kinds], partial(_sample, _aside(api))
    )
    for kind, answer in zip(kinds, answers, strict=True):
        if isinstance(answer, ApiError):
            _note(api, "custom resources", kind.resource, answer)
            is_unasked = isinstance(answer, Forbidden | NotInstalled | OutOfTime)
            found.append(None if is_unasked else Sample(error=str(answer)))
            continue
        if not answer.is_whole:
            api.gaps.skip(kind.resource, Cause.UNFINISHED, ONLY_THE_FIRST)
        found.append(answer)
    return found


def _aside(api: Api) -> Api:
    """It leaves time for the rest, and tries nothing again.

    Its gaps are its own: a kubelet's 401 is no failed login, nor a refused log a refused pod.
    """
    api.was_used = True
    aside = Api(api.connection, api.seconds_left / 2, _CALL_SECONDS)
    aside.gathered = api.gathered
    return aside


def _tail(api: Api, run: ContainerRun) -> Tail:
    # limitBytes cuts off the newest lines, which matter most. If it has, ask for fewer.
    lines = TAIL_LINES
    for _ in range(3):
        query = {
            "container": run.container,
            "previous": "true" if run.is_previous else "",
            "timestamps": "true",
            "tailLines": str(lines),
            "limitBytes": str(_MOST_SENT),
        }
        data = api.log(POD.ref(run.namespace, run.pod), query)
        api.gathered.spend(len(data))
        if len(data) < _MOST_SENT:
            if not (tail := Tail.of(data)):
                raise Unavailable("its node no longer has it")
            return tail
        lines = max(1, min(lines, data.count(b"\n")) // 2)
    raise Unavailable("its lines are too long")


def _sample(api: Api, query: Query[Other]) -> Sample[Other]:
    page = api.page(query, size=SAMPLE_SIZE)
    objects = page.objects[:SAMPLE_SIZE]
    api.gathered.spend(len(json.dumps([json_of(each) for each in objects])))
    return Sample(objects, not page.next_token and len(objects) == len(page.objects))


def _note(api: Api, these: str, this: str, error: ApiError) -> None:
    if isinstance(error, Forbidden):
        api.gaps.skip(these, Cause.FORBIDDEN, _MAY_NOT)
    elif isinstance(error, OutOfTime):
        api.gaps.add(f"some {these}", Cause.UNFINISHED, "the limit of time or size was reached")
    else:
        api.gaps.add(this, Cause.ERROR, shortened(str(error), _REASON))
