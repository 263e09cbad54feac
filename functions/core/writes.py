"""Carrying out one action. Only the executor may call this."""

from functions.core.api import Api
from functions.core.errors import ApiError, Conflict
from functions.core.findings import Action, Delete, Patch
from functions.core.model import Object

_FOLLOW_UP_ATTEMPTS = 3


def perform(api: Api, action: Action) -> Object | None:
    """Returns the object as patched."""
    if not action.object.uid or not action.object.version:
        raise ApiError(f"{action.object.ref} has no version to make the write conditional on")
    if isinstance(action, Delete):
        api.delete(action.object.ref, action.options)
        return None
    patched = api.patch(action.object.ref, action.body, action.subresource)
    if patched.version == action.object.version:
        raise ApiError(f"the patch of {patched.ref} changed nothing; a webhook may have undone it")
    return patched


def follow_up(api: Api, action: Action, patched: Object | None) -> None:
    """Make a patch's `then`. Controllers answer the first patch at once, so expect to race them."""
    for _ in range(_FOLLOW_UP_ATTEMPTS):
        if not (isinstance(action, Patch) and action.then and patched):
            return
        if patched.uid != action.object.uid or not (patch := action.then(patched)):
            return
        try:
            perform(api, patch)
            return
        except Conflict:
            patched = api.get(patched.ref)
