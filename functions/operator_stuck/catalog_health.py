"""Whether a catalog serves, and if not, whether it has had its time."""

from datetime import datetime

from functions.core.model.view import View
from functions.core.operators.allowances import MOMENT, START, has_lasted
from functions.core.operators.pods.causes import PodFault
from functions.core.operators.pods.faults import worst_fault
from functions.core.resources.catalogs import CATALOG_LABEL, CatalogSource, pods_of

# The reasons in a CatalogSource's status. InvalidIntervalError is only a notice.
BAD_SPEC, NO_CONFIG_MAP, NO_SERVER = "SpecInvalidError", "ConfigMapError", "RegistryServerError"


def shows_trouble(catalog: CatalogSource) -> bool:
    """A reason beside a working connection may be left from an earlier fault."""
    has_error = catalog.status.reason in (BAD_SPEC, NO_CONFIG_MAP, NO_SERVER)
    return not catalog.is_connected and (has_error or bool(catalog.connection_state))


def is_down(catalog: CatalogSource, view: View, now: datetime) -> bool:
    """The connection's own time is no guide, since each attempt renews it."""
    if not shows_trouble(catalog) or catalog.is_being_deleted:
        return False
    if catalog.status.reason == BAD_SPEC:
        return True
    pods = pods_of(catalog.ref, view) if catalog.runs_a_pod else []
    if not pods and catalog.status.reason in (NO_CONFIG_MAP, NO_SERVER):
        return has_lasted(MOMENT, now, catalog.created)
    if fault := worst_fault(pods, view, now):
        return fault.is_lasting
    is_reconnecting = catalog.connection_state == "CONNECTING" and catalog.connection_changed
    if is_reconnecting and not has_lasted(MOMENT, now, catalog.connection_changed):
        return False
    changes = [pod.deletion_time or pod.condition("Ready").since or pod.created for pod in pods]
    return has_lasted(START, now, catalog.created, *changes)


def failing_server(catalog: CatalogSource, view: View, now: datetime) -> PodFault | None:
    """The fault of its only serving pod, whatever OLM last saw of the connection."""
    serving = [pod for pod in pods_of(catalog.ref, view) if pod.labels[CATALOG_LABEL]]
    if any(pod.is_ready for pod in serving) or catalog.is_being_deleted:
        return None
    fault = worst_fault([pod for pod in serving if not pod.is_terminal], view, now)
    return fault if fault and fault.is_lasting else None


def is_starting(catalog: CatalogSource, view: View, now: datetime) -> bool:
    """Until it serves, OLM says that it has no operators."""
    if shows_trouble(catalog):
        return not is_down(catalog, view, now)
    return not has_lasted(START, now, catalog.created)
