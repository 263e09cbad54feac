"""Walking through everything that a concern covers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from functions.core.api import Api, Query
from functions.core.errors import ApiError, NotInstalled, OpmedicError, OutOfTime
from functions.core.findings import Finding
from functions.core.live import CachedView, list_key, listing
from functions.core.model import Object, Ref
from functions.core.rule import Concern, Context, Scan
from functions.core.screen import Snapshot, is_suspect
from functions.core.view import View

# What could not be checked, and why.
OnError = Callable[[Scan | Ref, OpmedicError], None]


@dataclass(frozen=True)
class Position:
    """Where a walk stands: in which scan, on which page, and past which object."""

    scan: str = ""
    token: str = ""
    after: str = ""


def walk(
    api: Api,
    scans: list[Scan],
    on_error: OnError,
    namespace: str = "",
    start: Position | None = None,
) -> Iterator[tuple[Position, Object]]:
    """Once around: from `start` to the end, then from the beginning up to `start`."""
    names = [f"{scan.kind.plural} {scan.label}".strip() for scan in scans]
    start = start if start and start.scan in names else Position()
    first = names.index(start.scan) if start.scan else 0
    order = [*range(first, len(scans)), *range(first)]
    # (scan, where to begin, the last key to give)
    legs = [(index, start if index == first else Position(), "") for index in order]
    if start.after:
        legs.append((first, Position(), start.after))

    for index, begin, last in legs:
        scan = scans[index]
        query = Query(scan.kind, namespace, scan.label, metadata_only=scan.metadata_only)
        try:
            for token, obj in listing(api, query, begin.token, begin.after):
                if last and list_key(obj) > last:
                    break
                yield Position(names[index], token, list_key(obj)), obj
        except OutOfTime:
            raise
        except ApiError as error:
            on_error(scan, error)


def examine(concern: Concern, ref: Ref, view: View, context: Context) -> list[Finding]:
    """The findings that come of checking one object."""
    obj = read_if_installed(ref, view)
    return list(concern.findings(obj, view, context)) if obj else []


def read_if_installed(ref: Ref, view: View) -> Object | None:
    try:
        return view.get(ref)
    except NotInstalled:
        return None


def survey(
    api: Api,
    concern: Concern,
    on_error: OnError,
    namespace: str = "",
    on_object: Callable[[Object], None] = lambda _: None,
) -> Iterator[Finding]:
    """Every finding, once. It only reads."""
    snapshot, context, seen = Snapshot(api, namespace), concern.context(), set()
    for _, obj in walk(api, concern.scans, on_error, namespace):
        on_object(obj)
        if not is_suspect(concern, obj, snapshot, context):
            continue
        try:
            findings = examine(concern, obj.ref, CachedView(api), context)
        except ApiError as error:
            on_error(obj.ref, error)
            continue
        for finding in findings:
            if finding.key not in seen:
                seen.add(finding.key)
                yield finding
