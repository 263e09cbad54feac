"""Requests to the API server, within a deadline, with its failures as opmedic's own errors."""

import functools
import itertools
import json
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic
from urllib.parse import quote, urlencode

from functions.core.kube.background import CREW, Crew
from functions.core.kube.connection import Connection, Response
from functions.core.kube.gathered import Gathered
from functions.core.kube.list_reader import read_list, whole
from functions.core.model import errors
from functions.core.model.fields import Fields, of_type
from functions.core.model.gaps import Gaps
from functions.core.model.objects import AnyKind, AnyRef, Other, Query, Ref

FIELD_MANAGER = "opmedic"
_JSON = "application/json"
_ANYTHING = "*/*"  # the answer is then not read as JSON
_METADATA = f"{_JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{_JSON}"
_TABLE = f"{_JSON};as=Table;g=meta.k8s.io;v=v1"
_PAGE_SIZE, _METADATA_PAGE_SIZE = 200, 500
_READ_ATTEMPTS = 3
_THROTTLED_RETRIES = 10  # more of them, as in client-go, while the server says when to come back
_SHRINK = 10  # how much smaller the next page is, after one that took too long


class Pacer:
    """Spaces out the requests of all threads that share it, after a first `burst` of them."""

    def __init__(self, per_second: float, burst: int = 0) -> None:
        self._interval = 1 / per_second
        self._lead = burst / per_second
        self._next = -math.inf
        self._lock = threading.Lock()

    def reserve(self) -> float:
        """The seconds until the caller's turn."""
        with self._lock:
            now = time.monotonic()
            turn = max(self._next, now - self._lead)
            self._next = turn + self._interval
            return max(turn - now, 0)

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)


@dataclass(frozen=True)
class Page(Generic[Other]):
    objects: list[Other]
    next_token: str
    size: int  # as asked for


class Api:
    """With a pacer, which suits long jobs, it also heeds Retry-After and tries reads again."""

    def __init__(
        self,
        connection: Connection,
        seconds: float = math.inf,
        call_seconds: float = 30,
        pacer: Pacer | None = None,
        crew: Crew = CREW,
    ) -> None:
        self.connection = connection
        self.crew = crew
        self._deadline = time.monotonic() + seconds
        self._call_seconds = call_seconds
        self._pacer = pacer
        self.gaps = Gaps()
        self.gathered = Gathered(self.crew.gatherers)
        self.was_used = False

    def within(self, seconds: float, call_seconds: float | None = None) -> "Api":
        """The same, with a deadline of its own."""
        api = Api(
            self.connection, seconds, call_seconds or self._call_seconds, self._pacer, self.crew
        )
        api.gaps, api.gathered = self.gaps, self.gathered
        return api

    def noting_in(self, gaps: Gaps) -> "Api":
        """The same, with another record of what it could not read."""
        api = self.within(self.seconds_left)
        api.gaps = gaps
        return api

    def afresh(self) -> "Api":
        """The same, for another look: it has read no log and no custom resource yet."""
        api = self.within(self.seconds_left)
        api.gathered = Gathered(self.crew.gatherers)
        return api

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def get(self, ref: Ref[Other]) -> Other | None:
        """None only if the server says that it does not exist, or no object can have its name."""
        if not (ref.name and _fits_in_a_path(ref.name) and _fits_in_a_path(ref.namespace)):
            return None
        try:
            return ref.kind.parse(self._call("get", "GET", ref))
        except errors.NotFound:
            return None

    def page(self, query: Query[Other], token: str = "", size: int = 0) -> Page[Other]:
        size = size or (_METADATA_PAGE_SIZE if query.metadata_only else _PAGE_SIZE)
        parameters = {
            "limit": str(size),
            "labelSelector": ",".join(filter(None, [query.label, query.kind.selector])),
            "fieldSelector": query.fields,
            "continue": token,
        }
        accept = _METADATA if query.metadata_only else _JSON
        where = query.kind.ref(query.namespace, "")
        try:
            answer = Fields(self._call("list", "GET", where, query=parameters, accept=accept))
        except errors.TooSlow:
            if not self._pacer or size < _SHRINK:
                raise
            # A share of the time left, so that one page cannot use up a whole sweep.
            seconds = min(self._call_seconds, self.seconds_left / 3)
            return self.within(self.seconds_left, seconds).page(query, token, size // _SHRINK)
        if "items" not in answer.raw:  # a gateway's own 200 must not read as "there are none"
            raise errors.Unavailable(f"cannot list {query.kind.resource}: the answer is not a list")
        return Page(answer.sequence("items"), answer.text("metadata", "continue"), size)

    def table(self, kind: AnyKind, namespace: str) -> list[dict[str, Any]]:
        """The rows of `kubectl get`, by column. It is the one list without any annotation."""
        where, query = kind.ref(namespace, ""), {"includeObject": "None"}
        answer = Fields(self._call("list", "GET", where, query=query, accept=_TABLE))
        columns = [column.text("name") for column in answer.each("columnDefinitions")]
        return [
            dict(zip(columns, row.sequence("cells"), strict=False)) for row in answer.each("rows")
        ]

    def log(self, pod: AnyRef, query: Mapping[str, str]) -> bytes:
        if not pod.is_valid:
            raise errors.NotFound("no pod can have that name")
        answer = self._call("get", "GET", pod, subresource="log", query=query, accept=_ANYTHING)
        return bytes(answer["bytes"])

    def document(self, path: str, accept: str) -> dict[str, Any]:
        """Of no object. It is asked for once, and what fails is no gap."""
        self.was_used = True
        response = self.connection.send(
            "GET", path, {"Accept": accept}, None, self._await_turn(), _decode
        )
        return of_type(dict, response.data)

    def current_version(self, kind: AnyKind) -> str:
        """The resourceVersion from which a watch sees all later changes."""
        everywhere = kind.ref("", "")
        answer = self._call("list", "GET", everywhere, query={"limit": "1"}, accept=_METADATA)
        return Fields(answer).text("metadata", "resourceVersion")

    def create(self, ref: Ref[Other], body: Mapping[str, Any]) -> Other:
        collection = Ref(ref.kind, ref.namespace, "")
        return ref.kind.parse(self._call("create", "POST", collection, body))

    def update(self, ref: Ref[Other], body: Mapping[str, Any]) -> Other:
        return ref.kind.parse(self._call("update", "PUT", ref, body))

    def patch(self, ref: Ref[Other], body: Mapping[str, Any], subresource: str = "") -> Other:
        # Strict, or a CRD that lacks a field would drop it and answer 200.
        query = {"fieldManager": FIELD_MANAGER, "fieldValidation": "Strict"}
        return ref.kind.parse(self._call("patch", "PATCH", ref, body, subresource, query))

    def delete(self, ref: AnyRef, options: Mapping[str, Any]) -> None:
        self._call("delete", "DELETE", ref, options)

    def _call(
        self,
        verb: str,
        method: str,
        ref: AnyRef,
        body: Mapping[str, Any] | None = None,
        subresource: str = "",
        query: Mapping[str, str] | None = None,
        accept: str = _JSON,
    ) -> dict[str, Any]:
        self.was_used = True
        path = path_of(ref, subresource, query)
        headers = {"Accept": accept}
        if body is not None:
            headers["Content-Type"] = "application/merge-patch+json" if verb == "patch" else _JSON
        data = None if body is None else json.dumps(body).encode()
        resource = "/".join(filter(None, [ref.kind.resource, subresource]))
        request = f"{verb} {resource}{f' in namespace {ref.namespace}' if ref.namespace else ''}"

        def send() -> Response:
            seconds = self._await_turn()
            try:
                return self.connection.send(method, path, headers, data, seconds, read)
            except errors.TooSlow as error:
                if seconds == self._call_seconds:
                    raise
                raise errors.TooSlow(f"out of time: {error}, which was all that was left") from None

        decode = functools.partial(_decode, kind=ref.kind if verb == "list" else None)
        read = _undecoded if accept == _ANYTHING else decode
        attempts_left = _READ_ATTEMPTS if self._pacer and method == "GET" else 1
        # A write is never sent again: by then, the reads that it rests on would be stale.
        patience = itertools.repeat(True, _THROTTLED_RETRIES if method == "GET" else 0)
        fields = (query or {}).get("fieldSelector", "")
        while True:
            try:
                answer = self._attempt(send, request, patience)
                self.gaps.note_read(ref.kind, None, fields)
                return answer
            except errors.ApiError as error:
                if method == "GET":
                    self.gaps.note_read(ref.kind, error, fields)
                attempts_left -= 1
                # A list that is too slow is asked for again by `page`, in smaller parts.
                passing = (errors.Unavailable, *([] if verb == "list" else [errors.TooSlow]))
                if not attempts_left or type(error) not in passing:
                    raise

    def _attempt(
        self, send: Callable[[], Response], request: str, patience: Iterator[bool]
    ) -> dict[str, Any]:
        sent, response = time.monotonic(), send()
        if response.status == 401 and self.connection.reload(unless_since=sent):
            response = send()
        retry_after = response.headers.get("Retry-After", "")
        if self._pacer and retry_after.isdecimal():
            self._pacer.pause(min(float(retry_after), 60))
            if response.status == 429 and next(patience, False):
                return self._attempt(send, request, patience)
        answer = response.data if response.status == 200 else _decode(iter([response.data]))
        if 200 <= response.status < 300 and isinstance(answer, dict):
            return answer
        raise error_for(response.status, Fields(answer), request)

    def _await_turn(self) -> float:
        """Returns the time that the request may take."""
        wait = self._pacer.reserve() if self._pacer else 0
        seconds = min(self._call_seconds, self.seconds_left - wait)
        if seconds <= 0:
            raise errors.OutOfTime("out of time: the API server is slow or overloaded")
        if wait:
            time.sleep(wait)
        return seconds


def _decode(chunks: Iterator[bytes], kind: AnyKind | None = None) -> Any:
    """Given a kind, the answer is read as a list of that kind. None if it is not JSON."""
    try:
        return read_list(chunks, kind.parse) if kind else json.loads(whole(chunks))
    except ValueError:
        return None


def _undecoded(chunks: Iterator[bytes]) -> Any:
    return {"bytes": whole(chunks)}


def _fits_in_a_path(text: str) -> bool:
    return text not in (".", "..") and "/" not in text and "%" not in text


def path_of(ref: AnyRef, subresource: str = "", query: Mapping[str, str] | None = None) -> str:
    root = f"/apis/{ref.kind.api_version}" if ref.kind.group else "/api/v1"
    scope = ["namespaces", ref.namespace] if ref.namespace and ref.kind.namespaced else []
    segments = filter(None, [*scope, ref.kind.plural, ref.name, subresource])
    parameters = urlencode({key: value for key, value in (query or {}).items() if value})
    path = "/".join([root, *(quote(segment, safe="") for segment in segments)])
    return f"{path}?{parameters}" if parameters else path


def error_for(code: int, status: Fields, request: str) -> errors.ApiError:
    message = f"cannot {request}: {status.text('message') or f'the server answered {code}'}"
    if code == 401:
        return errors.LoginFailed(f"unauthorized: the login failed or has expired: {message}")
    if code == 403:
        return errors.Forbidden(f"forbidden: {message}")
    if code == 404:
        # A missing CRD, or a proxy, answers 404 too. That proves nothing about the object.
        if status.text("details", "name"):
            return errors.NotFound(message)
        cause = "the server has no such resource, or a proxy answered 404"
        return errors.NotInstalled(f"cannot {request}: {cause}")
    if code == 409 and status.text("kind") == "Status":  # a proxy's 409 shows no race
        return errors.Conflict(message)
    if code == 410:
        return errors.Expired(message, status.text("metadata", "continue"))
    if code in (408, 429) or not 300 <= code < 500:
        return errors.Unavailable(message)
    return errors.ApiError(message)
