"""What the cures that change an operator's pods have in common."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from functions.core.cures.cure import Case
from functions.core.cures.steps import change, delete, edit
from functions.core.model.fixes import FixStep, ValueChange
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.operator import Operator
from functions.core.operators.pods.causes import PodFault
from functions.core.operators.workload import WorkloadOperator
from functions.core.resources.options import Program
from functions.core.resources.subscriptions import Subscription
from functions.core.resources.workloads import StatefulSet, Workload

POD_SPEC = ("spec", "template", "spec")


@dataclass(frozen=True)
class FailingPod:
    fault: PodFault
    operator: Operator
    workload: Workload

    @property
    def subscription(self) -> Subscription | None:
        return self.operator.subscription if isinstance(self.operator, OlmV0) else None

    @property
    def is_configurable(self) -> bool:
        return bool(self.subscription) or is_edited_directly(self.operator, self.workload)

    def in_its_subscription(
        self, program: Program, part: str, amounts: Mapping[str, str]
    ) -> Iterator[FixStep]:
        """`part` is limits or requests. OLM replaces all of each container's resources with the
        Subscription's, so the program's others are carried over."""
        if not (sub := self.subscription):
            return
        words = " and ".join(f"the {name} {part[:-1]} to {new}" for name, new in amounts.items())
        says = f"In Subscription {sub.name}, where it survives upgrades, set {words}."
        path, old = ("spec", "config", "resources"), sub.resources.get(part, {})
        if not sub.resources:
            whole = {**program.resources, part: {**program.resources.get(part, {}), **amounts}}
            everyone = (each for workload in self.operator.workloads for each in workload.programs)
            others = ", ".join(e.name for e in everyone if e.resources != program.resources)
            loses = others and f"OLM gives these resources to every container, so also to {others}."
            yield edit(sub, says, change(path, None, whole), loses=loses)
        elif due := [name for name, new in amounts.items() if old.get(name) != new]:
            yield edit(sub, says, *(change((*path, part, e), old.get(e), amounts[e]) for e in due))

    def in_its_workload(self, says: str, *changes: ValueChange) -> Iterator[FixStep]:
        """Under OLM it repeats a change of the Subscription or the CSV, which OLM holds back."""
        workload, pod = self.workload, self.fault.pod
        is_held_back = isinstance(self.operator, OlmV0)
        why = ", since OLM does not update one that is down" if is_held_back else ""
        yield edit(workload, f"In {workload.kind.name} {workload.name}, {says}{why}.", *changes)
        if isinstance(workload, StatefulSet):
            says = f"Delete pod {pod.name}: a StatefulSet does not replace one that is not Ready."
            yield delete(pod, says)


def failing_pod(case: Case) -> FailingPod | None:
    fault, operator = case.finding.facts, case.operator
    if not (isinstance(fault, PodFault) and operator):
        return None
    makers = (each for each in operator.workloads if each.has_made(fault.pod))
    return next((FailingPod(fault, operator, each) for each in makers), None)


def is_edited_directly(operator: Operator, workload: Workload) -> bool:
    """No controller in the cluster would put its old spec back."""
    return isinstance(operator, WorkloadOperator) and not workload.owners
