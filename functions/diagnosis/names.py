"""The objects that a user names."""

from functions.core.model.errors import OpmedicError
from functions.core.model.objects import AnyKind
from functions.core.model.settings import Settings, suggest
from functions.registry import load_rules

_READ = load_rules(Settings()).kinds
_KINDS = {
    spelling: kind
    for kind in _READ
    for word in (kind.name.lower(), kind.plural, *kind.short_names)
    for spelling in (word, f"{word}.{kind.group}".rstrip("."))
}


def parse_object(text: str) -> tuple[AnyKind, str]:
    kind, _, name = text.partition("/")
    if not name or "/" in name:
        raise OpmedicError(
            f"write {text!r} as KIND/NAME, such as subscription/db, and its namespace with -n"
        )
    if kind.lower() not in _KINDS:
        kinds = [each.name.lower() for each in _READ]
        raise OpmedicError(f"no finding is on a {kind!r}; {suggest(kind.lower(), kinds)}")
    return _KINDS[kind.lower()], name
