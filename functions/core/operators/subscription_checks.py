"""What the rules on Subscriptions share."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

from functions.core.model.findings import Finding
from functions.core.model.function import Change, Lookup
from functions.core.model.objects import AnyRef
from functions.core.model.rule import Context
from functions.core.model.view import View
from functions.core.operators.namespaces import is_in_a_deleted_namespace
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription

Check = Callable[[Subscription, View, Context], Iterator[Finding]]


def check_unless_settled(change: Change[Subscription], lookup: Lookup) -> list[AnyRef]:
    """A trigger for rules whose faults show on the Subscription, or send events of their own."""
    if change.is_deleted:
        return []
    is_settled = change.object and change.object.looks_settled
    if is_settled and change.ref not in lookup.seen_waiting_in(change.ref.namespace):
        return []
    return [change.ref]


def subscription_check(check: Check) -> Check:
    """Leaves an uninstall alone, and heeds an opt-out on the Subscription's catalog."""

    @functools.wraps(check)
    def careful(subscription: Subscription, view: View, context: Context) -> Iterator[Finding]:
        for finding in () if subscription.is_being_deleted else check(subscription, view, context):
            # Asked last, so that a healthy Subscription costs no read of its namespace.
            if is_in_a_deleted_namespace(subscription, view):
                return
            if isinstance(finding.subject, Subscription) and finding.subject.source:
                guards = dict.fromkeys([*finding.guarded_by, finding.subject.catalog])
                finding = replace(finding, guarded_by=tuple(guards))
            culprit = finding.budget_target
            blocked = (SUBSCRIPTION.ref(culprit.namespace, name) for name in finding.blocks)
            yield finding.affecting([culprit, *blocked])

    return careful
