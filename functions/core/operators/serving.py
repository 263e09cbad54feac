"""From a webhook back to its operator, for the rules that start at the webhook."""

from collections.abc import Iterator
from datetime import datetime

from functions.core.model.objects import AnyKind, Object
from functions.core.model.view import TolerantView
from functions.core.operators.affected import operators_with
from functions.core.operators.finders import FINDERS, find_operator
from functions.core.operators.hooks import HOOK_GETS, HOOK_LISTS, Hook
from functions.core.operators.operator import Operator
from functions.core.operators.products import workloads_in
from functions.core.resources.csvs import CSV, owning_csv
from functions.core.resources.extensions import EXTENSION, EXTENSION_LABEL
from functions.core.resources.subscriptions import SUBSCRIPTION

# What a rule declares if it asks for the operator.
SERVING_GETS: tuple[AnyKind, ...] = (
    *HOOK_GETS,
    CSV,
    EXTENSION,
    *(kind for each in FINDERS for kind in each.gets),
)
SERVING_LISTS: tuple[AnyKind, ...] = (
    *HOOK_LISTS,
    SUBSCRIPTION,
    *(kind for each in FINDERS for kind in each.lists),
)


def operator_behind(
    hook: Hook, view: TolerantView, now: datetime, near: str = ""
) -> Operator | None:
    """`near` is its namespace, if that is not the Service's."""
    roots = filter(None, _possible_roots(hook, view, near or hook.service.namespace))
    for operator in filter(None, (find_operator(each, view, now) for each in roots)):
        is_its = any(each.declared_in.ref == hook.declared_in.ref for each in operator.hooks)
        if is_its or operator.owns(hook.declared_in):
            return operator
    return None


def _possible_roots(hook: Hook, view: TolerantView, namespace: str) -> Iterator[Object | None]:
    if csv := owning_csv(hook.declared_in):
        yield from (*operators_with(csv, view), view.get(csv))
    elif extension := hook.declared_in.labels.get(EXTENSION_LABEL):
        yield view.get(EXTENSION.ref("", extension))
    else:
        yield from workloads_in(view, namespace)
