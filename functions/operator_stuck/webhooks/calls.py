"""The fault that a failed call shows, when the Service and the caBundle look right."""

from functions.core.operators.logs.errors import Why
from functions.core.resources.services import NETWORK_POLICY
from functions.operator_stuck.webhooks.complaints import FailedCall
from functions.operator_stuck.webhooks.faults import Code, WebhookFault
from functions.operator_stuck.webhooks.routes import CallPath

_CODES = {
    Why.EXPIRED: Code.EXPIRED,
    Why.UNTRUSTED: Code.UNTRUSTED,
    Why.WRONG_NAME: Code.WRONG_NAME,
    Why.REFUSED: Code.NOT_LISTENING,
    Why.TIMEOUT: Code.UNREACHABLE,
    Why.NO_ROUTE: Code.UNREACHABLE,
    Why.NO_HOST: Code.UNREACHABLE,
    Why.NO_PATH: Code.NO_PATH,
    Why.NO_SERVICE: Code.NO_SERVICE,
    Why.NO_PORT: Code.NO_PORT,
    Why.NO_ENDPOINTS: Code.NOT_READY,
}


def call_fault(route: CallPath, complaint: FailedCall) -> WebhookFault | None:
    code = _CODES.get(complaint.why, Code.CALLS_FAIL)
    is_outdated = {
        Code.NO_SERVICE: bool(route.service),
        Code.NO_PORT: bool(route.target),
        Code.NOT_READY: any(pod.is_ready for pod in route.pods),
    }
    if is_outdated.get(code):
        return None
    says = f"calls to {route} fail: {complaint.why}, says {complaint.by}"
    if code == Code.NOT_LISTENING:
        says += _ports(route)
    elif code == Code.UNREACHABLE:
        says += _policies(route)
    return WebhookFault(code, says, complaint.quote)


def _ports(route: CallPath) -> str:
    programs = (program for each in route.selected for program in each.programs)
    declared = sorted({str(port.number) for program in programs for port in program.ports})
    if not (declared and route.target) or any(map(route.is_declared_by, route.selected)):
        return ""
    return f"; its targetPort is {route.target}, but its pods declare {', '.join(declared)}"


def _policies(route: CallPath) -> str:
    """Policies add up, so one that admits the call is enough."""
    near = route.view.list(NETWORK_POLICY, route.hook.service.namespace)
    guards = [each for each in near if any(map(each.isolates, route.pods))]
    declared = (port for each in route.servers for p in each.programs for port in p.ports)
    aliases = [(e.name, str(e.number)) for e in declared if route.target in (e.name, str(e.number))]
    ports = route.target, *(name for pair in aliases for name in pair)
    if not guards or any(each.admits_everyone(*ports) for each in guards):
        return ""
    names = ", ".join(each.name for each in guards[:3])
    return f"; NetworkPolicy {names} restricts who may reach port {route.target} of its pods"
