"""Whether a call gets through the Service to the right pods. The objects alone show this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from functions.core.model.once import cached_property
from functions.core.model.operators import State, Unproved
from functions.core.model.view import TolerantView
from functions.core.operators.hooks import Hook, all_hooks
from functions.core.operators.products import workloads_in
from functions.core.resources.cluster import NAMESPACE, Crd
from functions.core.resources.pods import POD, Pod
from functions.core.resources.selectors import as_query
from functions.core.resources.services import SERVICE, Service
from functions.core.resources.workloads import DEPLOYMENT, Workload
from functions.operator_stuck.webhooks.faults import Code, WebhookFault


@dataclass
class CallPath:
    hook: Hook
    view: TolerantView

    def __str__(self) -> str:
        return f"Service {self.hook.service.namespace}/{self.hook.service.name}"

    @cached_property
    def service(self) -> Service | None:
        return self.view.get(self.hook.service)

    @property
    def target(self) -> str:
        return self.service.target_of(self.hook.port) if self.service else ""

    @cached_property
    def selected(self) -> list[Workload]:
        near = workloads_in(self.view, self.hook.service.namespace)
        return [each for each in near if self.service and self.service.selects(each.pod_labels)]

    @property
    def servers(self) -> list[Workload]:
        """Those that declare the port. A pod need not declare one, so failing that, all."""
        return [each for each in self.selected if self.is_declared_by(each)] or self.selected

    @cached_property
    def pods(self) -> list[Pod]:
        labels = as_query(self.service.selector) if self.service else ""
        near = self.view.matching(POD, self.hook.service.namespace, labels)
        live = (each for each in near if not (each.is_terminal or each.is_being_deleted))
        return [each for each in live if self.service and self.service.selects(each.labels)]

    def is_declared_by(self, workload: Workload) -> bool:
        ports = (port for program in workload.programs for port in program.ports)
        return any(self.target in (port.name, str(port.number)) for port in ports if self.target)

    @property
    def selector(self) -> str:
        labels = self.service.selector if self.service else {}
        return ",".join(f"{key}={value}" for key, value in sorted(labels.items()))


def dead_end(route: CallPath) -> WebhookFault | None:
    """The Service is missing, or nothing at all is behind it."""
    service, namespace = route.service, route.hook.service.namespace
    if not service:
        return _no_service(route)
    if service.is_an_alias or not service.selector or route.selected or route.pods:
        return None
    if any(route.view.was_refused(kind, namespace) for kind in (DEPLOYMENT, POD)):
        return None
    says = f"no Deployment or pod is behind its {route}, whose selector is {route.selector}"
    return WebhookFault(
        Code.NO_PODS, says, assumes_missing=((DEPLOYMENT, namespace), (POD, namespace))
    )


def _no_service(route: CallPath) -> WebhookFault | None:
    """An input without that namespace's Services shows nothing, unless the namespace is gone."""
    view, namespace = route.view, route.hook.service.namespace
    if view.covers(SERVICE, namespace):
        says = f"its {route} does not exist"
        fault = WebhookFault(Code.NO_SERVICE, says, assumes_missing=((SERVICE, namespace),))
    elif not view.was_refused(SERVICE, namespace) and view.is_gone(NAMESPACE.ref("", namespace)):
        fault = WebhookFault(Code.NO_SERVICE, f"the namespace of its {route} does not exist")
    else:
        return None
    name = route.hook.service.name
    is_valid = route.hook.service.is_valid
    named = view.matching(SERVICE, fields=f"metadata.name={name}") if is_valid else ()
    meant = [each.namespace for each in named if each.name == name and _may_be_meant(each, route)]
    if len(meant) != 1:
        return fault
    says = f"{fault.says}, but namespace {meant[0]} has a Service of that name"
    return replace(fault, code=Code.OTHER_NAMESPACE, says=says, found_in=meant[0])


def _may_be_meant(namesake: Service, route: CallPath) -> bool:
    """Many are called `webhook-service`, and a later install may have webhooks of its own."""
    hook, declared_in = route.hook, route.hook.declared_in
    release = "" if isinstance(declared_in, Crd) else declared_in.release
    if release and namesake.release and release != namesake.release:
        return False
    near = route.view.index(all_hooks, "").by_namespace.get(namesake.namespace, [])
    if any(each.service == namesake.ref and str(each) == str(hook) for each in near):
        return False
    workloads = workloads_in(route.view, namesake.namespace)
    return any(namesake.selects(each.pod_labels) for each in workloads)


def wrong_turn(route: CallPath, own: Sequence[Workload]) -> WebhookFault | None:
    """The Service lacks the port, or sends calls to pods that do not serve it."""
    service, target = route.service, route.target
    if not service or service.is_an_alias or not service.ports:
        return None
    if not target:
        ports = ", ".join(str(each.port) for each in service.ports)
        return WebhookFault(
            Code.NO_PORT, f"it calls port {route.hook.port}, but {route} has only {ports}"
        )
    running = [each for each in route.selected if not each.is_scaled_to_zero]
    declaring = [each for each in running if route.is_declared_by(each)]
    # A pod that lacks a named port is no endpoint, but a number reaches every pod.
    reached = running if target.isdecimal() else declaring
    meant = [each for each in own if route.is_declared_by(each) and not each.is_scaled_to_zero]
    selects = f"the selector {route.selector} of {route} selects"
    own_refs = {each.ref for each in own}
    if running and meant and not declaring and own_refs.isdisjoint(e.ref for e in running):
        says = f"{selects} {names(running)}, and not {names(meant)}, which serves port {target}"
        return WebhookFault(Code.OTHER_PODS, says)
    if running and not reached:
        return WebhookFault(
            Code.NO_PORT, f"{route} targets the port {target}, which its pods do not name"
        )
    servers = [each for each in declaring if each.ref in own_refs] or declaring
    if strangers := [each for each in reached if _is_a_stranger(each, servers, route, own)]:
        says = f"{selects} {names(strangers)} too, but only {names(servers)} serves this webhook"
        return WebhookFault(Code.OTHER_PODS, f"{says} on port {target}, so some of the calls fail")
    return None


def closed_port(route: CallPath) -> WebhookFault | Unproved | None:
    """A pod may listen on a port that it does not declare, so only a flag is proof."""
    running = [each for each in route.selected if not each.is_scaled_to_zero]
    if not route.target.isdecimal() or any(map(route.is_declared_by, running)):
        return None
    programs = [program for each in running for program in each.programs]
    flags = {each.webhook_port for each in programs} - {""}
    declared = {port.number for each in programs for port in each.ports if "webhook" in port.name}
    if route.target in flags or not (meant := flags or declared):
        return None
    says = f"{route} targets port {route.target}, but its pods"
    ports = ", ".join(sorted(meant))
    if all(each.webhook_port for each in programs):  # a sidecar may pass calls on
        return WebhookFault(
            Code.NOT_LISTENING, f"{says} are told to serve webhooks on port {ports}"
        )
    return Unproved(State.UNKNOWN, f"{says} have port {ports} for webhooks")


def _is_a_stranger(
    workload: Workload, servers: Sequence[Workload], route: CallPath, own: Sequence[Workload]
) -> bool:
    if not servers or any(workload.ref == each.ref for each in servers):
        return False
    is_alike = any(_program_of(workload) == _program_of(each) for each in servers)
    if route.is_declared_by(workload):  # another product on the same usual port, or a canary
        return not is_alike and not any(workload.is_released_with(each) for each in own)
    # The same program may listen there without saying so.
    return not is_alike or any(program.ports for program in workload.programs)


def _program_of(workload: Workload) -> set[str]:
    """Its images, without their versions."""
    paths = (each.image.partition("@")[0].rpartition("/") for each in workload.programs)
    return {f"{folder}/{name.partition(':')[0]}" for folder, _, name in paths}


def names(workloads: Sequence[Workload]) -> str:
    return ", ".join(f"{each.kind.name} {each.name}" for each in workloads[:3])
