"""The operators and objects that a user names, for every command that takes a NAME."""

import difflib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from functions.core.model.errors import OpmedicError
from functions.core.model.objects import AnyRef, Object
from functions.core.model.settings import Settings
from functions.core.model.view import TolerantView, View
from functions.core.operators.finders import OPERATOR_KINDS, find_operator
from functions.diagnosis.wording import short_name, some_of
from functions.registry import load_rules

_READ = load_rules(Settings()).kinds
_KINDS = {
    spelling: kind
    for kind in _READ
    for word in (kind.name.lower(), kind.plural, *kind.short_names)
    for spelling in (word, f"{word}.{kind.group}".rstrip("."))
}


# One with no namespace, of a kind that has them, stands for that name in every namespace.
Names = tuple[AnyRef, ...]


class UnknownName(OpmedicError):
    """Nothing has that name, or not yet."""


def resolve(texts: Sequence[str], namespace: str, view: View) -> Names:
    """Each text is KIND/NAME, an operator's NAMESPACE/NAME, or its NAME if that is unique."""
    return tuple(dict.fromkeys(_resolve(text, namespace, view) for text in texts))


def _resolve(text: str, namespace: str, view: View) -> AnyRef:
    first, slash, name = text.rpartition("/")
    if not name or "/" in first or (slash and not first):
        raise OpmedicError(f"write {text!r} as NAME, NAMESPACE/NAME or KIND/NAME")
    # Operators come first, since a namespace may be called `jobs`.
    tolerant = TolerantView(view)
    named = [obj for obj in _candidates(namespace, tolerant) if obj.name == name]
    found = _operators([obj for obj in named if first in ("", obj.namespace)], view)
    if len(found) == 1:
        return found[0]
    if found:
        has_one_home = len({ref.namespace for ref in found}) == 1
        choices = [
            f"{r.kind.name.lower()}/{name}" if has_one_home else short_name(r) for r in found
        ]
        raise OpmedicError(f"several operators are called {name}; give one of {some_of(choices)}")
    if first.lower() in _KINDS:
        return _KINDS[first.lower()].ref("", name)
    raise UnknownName(_why_unknown(text, namespace, view))


def _candidates(namespace: str, view: View) -> Iterator[Object]:
    return (obj for kind in OPERATOR_KINDS for obj in view.list(kind, namespace))


def _operators(objects: Sequence[Object], view: View) -> list[AnyRef]:
    return [obj.ref for obj in objects if find_operator(obj, view, datetime.now(UTC))]


def _why_unknown(text: str, namespace: str, view: View) -> str:
    tolerant = TolerantView(view)
    first, _, name = text.rpartition("/")
    refs = [obj.ref for obj in _candidates(namespace, tolerant)]
    guesses = {short_name(ref) if first else ref.name for ref in refs} - {text}
    guesses |= {f"{kind.name.lower()}/{name}" for kind in _READ} if first else set()
    close = difflib.get_close_matches(text, guesses, n=1, cutoff=0.8)
    place = f" in namespace {namespace}" if namespace else ""
    hint = f"did you mean {close[0]}?" if close else "write any other object as KIND/NAME"
    return f"no operator {text} was found{place}; {hint}"
