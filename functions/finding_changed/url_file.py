"""The file of Apprise URLs, one a line. A URL is a credential, so no message here quotes one."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from functions.core.model.errors import SettingsError
from functions.finding_changed.routes import Route

MAX_URLS = 20
_MAX_CHARACTERS = 2**16
_QUOTES = "\"'`\u2018\u2019\u201c\u201d"
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))
_COMMENT = re.compile(r"(^|\s)#.*")
_URL = re.compile(r"[a-z][a-z0-9]*://\S", re.IGNORECASE)
_SECOND_URL = re.compile(rf"([\s,;]|\s[^=\s]*=)[{_QUOTES}]?[a-z][a-z0-9]*://", re.IGNORECASE)
_TAGGED = re.compile(r"([^=/]*)=(.*)")


@dataclass(frozen=True)
class Line:
    """Lines that say the same are equal, wherever they stand."""

    place: str = field(compare=False)
    url: str = field(default="", repr=False)
    mistake: str = ""
    routes: tuple[Route, ...] = (Route(),)  # it gets what any of them takes


def read_lines(path: str) -> list[Line]:
    """Empty if the file is absent. A fault of the whole file is one line with a mistake."""
    if not path:
        return []
    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MAX_CHARACTERS + 1)
    except FileNotFoundError:
        return []
    except OSError as error:
        return _bad_file(f"cannot be read: {error.strerror}")
    if "\0" in text:
        return _bad_file("is not UTF-8 text; save it as UTF-8")
    lines: list[Line] = []
    if len(text) <= _MAX_CHARACTERS:
        urls = enumerate(map(_bare, text.split("\n")), 1)
        lines = _joined([_line(number, url) for number, url in urls if url])
    if len(text) > _MAX_CHARACTERS or len(lines) > MAX_URLS:
        return _bad_file(f"is too long; it may hold {MAX_URLS} URLs, in 64 KiB")
    return lines


def _joined(lines: list[Line]) -> list[Line]:
    """A URL on several lines gets each message once."""
    joined: dict[tuple[str, str], Line] = {}
    for line in lines:
        first = joined.setdefault((line.url, line.mistake), line)
        routes = tuple(sorted({*first.routes, *line.routes}))
        joined[line.url, line.mistake] = replace(first, routes=routes)
    return list(joined.values())


def _bad_file(mistake: str) -> list[Line]:
    return [Line("OPMEDIC_NOTIFY_FILE", mistake=mistake)]


def _bare(typed: str) -> str:
    """Without a comment, quotes, or the dash and comma of the list that it was copied from."""
    text = _COMMENT.sub("", typed.translate(_INVISIBLE)).strip().removeprefix("- ").rstrip(",")
    text = text.strip()
    return text[1:-1].strip() if text and text[0] in _QUOTES and text[-1] in _QUOTES else text


def _line(number: int, text: str) -> Line:
    place, tagged = f"line {number} of OPMEDIC_NOTIFY_FILE", _TAGGED.fullmatch(text)
    tags, url = (tagged[1], _bare(tagged[2])) if tagged else ("", text)
    try:
        route = Route.parse(tags) if _URL.match(url) else Route()
    except SettingsError as error:
        return Line(place, text, str(error))
    mistake = ""
    if not _URL.match(url):
        mistake = (
            "is not a URL; write one per line, as in slack://A/B/C or stuck,team-a=slack://A/B/C"
        )
    elif _SECOND_URL.search(url):
        mistake = "holds several URLs; write one per line"
    elif "\N{REPLACEMENT CHARACTER}" in url:
        mistake = "is not UTF-8 text; save the file as UTF-8"
    return Line(place, url, mistake, (route,))
