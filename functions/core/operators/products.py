"""Which workloads of a namespace make one operator: the controller, its webhook server, and so on.

Each workload belongs to one operator at most, so its fault is found once.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from functions.core.model.objects import AnyRef
from functions.core.model.view import TolerantView, View
from functions.core.operators.recognition import (
    Certainty,
    is_left_out,
    recognise,
    says_operator,
)
from functions.core.resources.workloads import WORKLOAD_KINDS, Workload

_HELPER = re.compile(r"webhook|injector|admission")
_ROLE_WORDS = re.compile(r"(^|-)(operator|controller|manager)($|-.*)")


@dataclass(frozen=True)
class Products:
    """An index of one namespace."""

    parts: dict[AnyRef, list[Workload]]  # by an operator's own workload, which comes first
    roots: dict[AnyRef, Workload]  # by each part


def products_in(view: View, namespace: str) -> Products:
    listed = workloads_in(view, namespace)
    workloads = [each for each in listed if not is_left_out(each)]
    certainty = {each.ref: recognise(each, view).certainty for each in workloads}

    def precedence(each: Workload) -> tuple[object, ...]:
        is_helper = bool(_HELPER.search(each.name))
        return -certainty[each.ref], is_helper, not says_operator(each), len(each.name), each.name

    products = Products({}, {})
    by_mark: dict[str, list[Workload]] = defaultdict(list)
    for each in sorted(workloads, key=precedence):
        near = (root for mark in _marks(each) for root in by_mark[mark])
        root = next((r for r in near if _is_part_of(r, each, certainty[each.ref])), None)
        if not root and certainty[each.ref]:
            root = each
            for mark in _marks(each):
                by_mark[mark].append(each)
        if root:
            products.parts.setdefault(root.ref, []).append(each)
            products.roots[each.ref] = root
    return products


def workloads_in(view: View, namespace: str) -> list[Workload]:
    tolerant = TolerantView(view)
    return [each for kind in WORKLOAD_KINDS for each in tolerant.list(kind, namespace)]


def may_be_a_part(workload: Workload) -> bool:
    """From the object alone."""
    is_marked = workload.release or _family(workload) or _HELPER.search(workload.name)
    return bool(is_marked) and not workload.owners and not is_left_out(workload)


def stem_of(name: str) -> str:
    """`relay` for `relay-controller-manager`."""
    return _ROLE_WORDS.sub("", name)


def _family(workload: Workload) -> str:
    return workload.label("app.kubernetes.io/part-of", "app.kubernetes.io/name")


def _marks(workload: Workload) -> list[str]:
    """Two parts of a product share one at least."""
    marks = workload.account, stem_of(workload.name), workload.release, _family(workload)
    words = workload.name.split("-")
    beginnings = ("-".join(words[:n]) for n in range(1, len(words)))
    is_helper = _HELPER.search(workload.name)
    return [each for each in (*marks, *(beginnings if is_helper else ())) if each]


def _is_part_of(root: Workload, other: Workload, certainty: Certainty) -> bool:
    if certainty == Certainty.DECLARED:
        return False
    if certainty >= Certainty.PROBABLE and says_operator(other):
        return False
    if certainty == Certainty.SURE:  # a controller of its own, unless its rights are borrowed
        return other.account == root.account
    if other.owners:  # what an operator runs for its users is no part of it
        return False
    is_named_alike = f"{other.name}-".startswith(f"{stem_of(root.name)}-")
    is_helper = bool(_HELPER.search(other.name))
    if other.is_released_with(root):
        # Argo CD and kustomize put one instance label on all that they apply together.
        is_one_chart = root.chart[0] and root.chart[0] == other.chart[0]
        if is_one_chart or is_helper or certainty:
            return True
    if _family(root) and _family(root) == _family(other) and root.release == other.release:
        return is_named_alike or is_helper or bool(certainty) or root.account == other.account
    return is_named_alike and is_helper
