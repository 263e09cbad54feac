"""Reads a recording: one `{"headers": {...}, "body": {...}}` for each request."""

import json
import re
from dataclasses import dataclass
from typing import Any, BinaryIO

from functions.core.dumps.copy_paste_damage import likely_cause
from functions.sandbox.errors import SandboxError
from functions.sandbox.events import EventRequest

MAX_BYTES = 64 * 2**20
_SHAPE = '{"headers": {...}, "body": {...}}'
_NEXT_VALUE = re.compile(r"\S")
_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]+")
_HEADER_VALUE = re.compile(r"[ -~]*")


@dataclass(frozen=True)
class Recorded:
    line: int
    as_sent: EventRequest
    event: EventRequest  # in binary mode


def read_recording(file: BinaryIO, name: str) -> list[Recorded]:
    """All of it, or an error: a bad last line must not leave the rest half played."""
    text = _text(file, name)
    recording, decoder = [], json.JSONDecoder()
    start, end, line = 0, 0, 1
    # Value by value and not line by line, so that what `jq .` has indented reads the same.
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            record, end = decoder.raw_decode(text, start)
            as_sent = _request(record)
            recording.append(Recorded(line, as_sent, _sendable(as_sent.binary())))
        except json.JSONDecodeError as error:
            problem = f"not valid JSON: {error}{likely_cause(text, error.lineno)}"
            raise SandboxError(f"{name}, line {line}: {problem}") from None
        except RecursionError:
            raise SandboxError(f"{name}, line {line}: nested too deeply") from None
        except ValueError as error:
            raise SandboxError(f"{name}, line {line}: {error}") from None
    if not recording:
        raise SandboxError(f"{name} holds no event; each line should be {_SHAPE}")
    return recording


def _text(file: BinaryIO, name: str) -> str:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise SandboxError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MiB; split it")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SandboxError(f"{name}, line {line}: not {error.encoding.upper()} text") from None


def _request(record: Any) -> EventRequest:
    if isinstance(record, list):
        raise ValueError("expected one request per line, not an array; `jq -c '.[]'` converts it")
    if not isinstance(record, dict) or not isinstance(record.get("headers"), dict):
        raise ValueError(f"expected {_SHAPE}")
    body = record.get("body")
    if "body" not in record and len(record) > 1:
        raise ValueError(f'no "body"; expected {_SHAPE}, with a null body for a tick')
    if body not in (None, "") and not isinstance(body, dict):
        raise ValueError('"body" must be a JSON object, or null for a tick')
    # The other headers, such as Content-Length or Authorization, belong to the old connection.
    headers = {
        name: value
        for name, value in record["headers"].items()
        if name.lower().startswith("ce-") or name.lower() == "content-type"
    }
    return _sendable(EventRequest(headers, json.dumps(body).encode() if body else b""))


def _sendable(event: EventRequest) -> EventRequest:
    for name, value in event.headers.items():
        is_text = isinstance(value, str) and _HEADER_VALUE.fullmatch(value)
        if not (is_text and _HEADER_NAME.fullmatch(name)):
            raise ValueError(f"header {name[:60]!r} must be a string of printable ASCII")
    return event
