"""Makes text from a cluster harmless in a chat, a mail or a page.

Apprise escapes markup for some services only, turns `<at>` and `@here` into mentions for others,
and every client links what looks like an address. So the text itself is changed, visibly: a
character that only looks like a dot would break a pasted command without a hint why.
"""

import functools
import re
from pathlib import Path

_OPEN, _CLOSE = "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}", "\u203a"
_DOT = "[.\u3002\uff0e\uff61]"  # a host name may use any of these
_FIELD = r"(?:spec|status|metadata|[a-z]+[A-Z][a-z]\w*)(?:\.[a-z]\w*)+"
# As a word of its own, and so as no part of a longer address.
_LONE_FIELD = re.compile(rf"(?<![^\s(\"'`])({_FIELD})(?=[.,;:)\"'`]*(?:\s|$))", re.ASCII)
_PLACEHOLDER = re.compile(r"<([A-Za-z]+)>")
# The kinds that a fix writes to. No tenant chose their groups.
_OWN_RESOURCE = re.compile(
    r"(?<= )[a-z]+\.(apps|batch|operators\.coreos\.com|olm\.operatorframework\.io"
    r"|(admissionregistration|apiregistration)\.k8s\.io)(?=/)"
)
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"<([^<>]*)>", rf"{_OPEN}\1{_CLOSE}"),  # Slack's and Teams' mentions, and HTML
        (r"<", _OPEN),
        (r"&(?=#?\w+;)", "& "),  # an entity can spell any of the rest
        (r"[@\uff20]", "(at)"),
        (r"(?<!\w)([#~])(?=[^\W\d])", r"[\1]"),  # channels
        (r":(?=//)", "[:]"),
        (r"\b(mailto|tel|sms|sip|callto|skype|xmpp|msteams):(?=\S)", r"\1[:]"),
        (r"\\(?=\\)", r"\\ "),  # a Windows share
        (rf"(?<=\S){_DOT}(?=[^\W\d_][a-z\x80-\U0010ffff])|(?<=www){_DOT}", "[.]"),
        (r"\b((?:\d{1,3}\.){2}\d{1,3})\.(?=\d)", r"\1[.]"),
        (r"\](?=\()", "] "),  # Markdown's links; last, as the others add brackets
    )
]


def inert(text: str, limit: int) -> str:
    """One line of at most `limit` characters, with no mention and no link."""
    visible = "".join(each for each in text[: 4 * limit] if each.isprintable() or each.isspace())
    words = " ".join(visible.split())
    line, start = "", 0
    for match in _LONE_FIELD.finditer(words):
        if match[0] in _own_fields():
            line, start = line + _rewritten(words[start : match.start()]) + match[0], match.end()
    line += _rewritten(words[start:])
    return line if len(line) <= limit else line[: limit - 1] + "…"


def inert_command(command: str) -> str:
    """A kubectl command if it is harmless as it is, or else nothing: changed, it would not run."""
    checked = _PLACEHOLDER.sub("", _OWN_RESOURCE.sub("", command))
    return _PLACEHOLDER.sub(_in_capitals, command) if inert(checked, 600) == checked else ""


def _in_capitals(placeholder: re.Match[str]) -> str:
    return placeholder[1].upper()


def _rewritten(text: str) -> str:
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


@functools.cache
def _own_fields() -> frozenset[str]:
    """The fields that opmedic's source spells out, such as spec.channel. No tenant chose those."""
    files = Path(__file__).parents[1].rglob("*.py")
    pattern = re.compile(rf"\b{_FIELD}", re.ASCII)
    return frozenset(each for file in files for each in pattern.findall(file.read_text("utf-8")))
