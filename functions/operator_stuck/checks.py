"""What the rules on operators share."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from functions.core.model.findings import Finding, Link
from functions.core.model.objects import AnyKind, Object
from functions.core.model.operators import State
from functions.core.model.rule import Context, Scan
from functions.core.model.view import TolerantView, View
from functions.core.operators import cluster_messages
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.csvs import CSV
from functions.core.resources.extensions import EXTENSION
from functions.core.resources.services import WEBHOOK_KINDS
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.core.resources.workloads import DEPLOYMENT
from functions.operator_stuck import state
from functions.operator_stuck.install import Install, install_of

V0_OPERATORS = (Scan(SUBSCRIPTION), Scan(CSV, is_optional=True))
OPERATORS = (*V0_OPERATORS, Scan(EXTENSION, is_optional=True))
DEPLOYMENTS = Scan(DEPLOYMENT, is_optional=True)
# What `operator_check` reads.
GETS: tuple[AnyKind, ...] = (*state.GETS, NAMESPACE)
LISTS: tuple[AnyKind, ...] = (*state.LISTS, *WEBHOOK_KINDS)


def operator_check(
    check: Callable[[Install], Iterable[Finding]],
) -> Callable[[Object, View, Context], Iterator[Finding]]:
    """Asks only about an operator that is not proved well, and leaves an uninstall alone."""

    @functools.wraps(check)
    def careful(obj: Object, view: View, context: Context) -> Iterator[Finding]:
        key = Install, obj.ref
        if key not in context.shared:
            context.shared[key] = _unless_well(install_of(obj, view, context.now))
        install: Install | None = context.shared[key]
        if not install:
            return
        for finding in check(install):
            namespace = install.view.get(NAMESPACE.ref("", obj.namespace))
            if namespace and namespace.is_terminating:
                return
            yield with_webhook(finding, install.view).affecting([obj.ref])

    return careful


def with_webhook(finding: Finding, view: TolerantView) -> Finding:
    """If the API server could not call a webhook, the chain goes on to its configuration."""
    if name := cluster_messages.unreachable_webhook(finding.evidence):
        for configuration in (each for kind in WEBHOOK_KINDS for each in view.list(kind)):
            if any(each.name == name for each in configuration.webhooks):
                link = Link(configuration.ref, f"webhook {name} does not answer")
                return replace(finding, chain=(*finding.links, link))
    return finding


def nudging(obj: Object) -> tuple[str, ...]:
    """A change that makes its controller look at it now, and does nothing else."""
    mark = f"opmedic/nudge={obj.resource_version or 'now'}"
    return "annotate", obj.kind.resource, "-n", obj.namespace, obj.name, mark, "--overwrite"


def _unless_well(install: Install | None) -> Install | None:
    is_well = not install or state.judge(install)[0] in (State.HEALTHY, State.WAITING)
    return None if is_well else install
