"""From an event to the objects that are worth a live check."""

from collections.abc import Callable, Iterable

from functions.core.cloud_event import Hint
from functions.core.live import CachedView
from functions.core.model import Object, Ref
from functions.core.rule import Concern
from functions.core.screen import BlindView, is_suspect
from functions.core.survey import read_if_installed

Wake = Callable[[Hint, CachedView, Concern], Iterable[Ref]]


def hinted_object(hint: Hint, view: CachedView) -> Object | None:
    """As the event shows it, or else as it is. None if it is gone."""
    return None if hint.deleted else hint.object or read_if_installed(hint.ref, view)


def always(hint: Hint, view: CachedView, concern: Concern) -> list[Ref]:
    """For kinds that change seldom. An object that has healed then loses its grace at once."""
    return [] if hint.deleted else [hint.ref]


def if_suspect(hint: Hint, view: CachedView, concern: Concern) -> list[Ref]:
    """For busy kinds: a payload in which the rules see nothing costs no API call."""
    obj = hinted_object(hint, view)
    return [hint.ref] if obj and is_suspect(concern, obj, BlindView(), concern.context()) else []
