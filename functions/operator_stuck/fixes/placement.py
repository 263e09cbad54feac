"""A pod that fits on no node. Each reason that the scheduler gives has a change of its own."""

import re
from collections.abc import Callable, Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import change, edit
from functions.core.model.fixes import FixStep
from functions.operator_stuck.fixes.pod_spec import POD_SPEC, FailingPod, failing_pod

_NAME = r"[A-Za-z0-9]([-.\w]{0,61}[A-Za-z0-9])?"
_KEY = rf"([-.a-z0-9]{{1,253}}/)?{_NAME}"
_LABELS = re.compile(rf"{_KEY}=({_NAME})?(, ?{_KEY}=({_NAME})?)*", re.ASCII)
_TAINT = re.compile(_KEY, re.ASCII)
_OF_A_SICK_NODE = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")

Way = Callable[[FailingPod, Case], Iterator[FixStep]]


@cure("failing-operator-pod", "unschedulable", proved=True)
def change_the_placement(case: Case) -> Iterator[FixStep]:
    failing = failing_pod(case)
    if not (failing and failing.is_configurable):
        return
    placement, said = failing.workload.placement, failing.fault.quote
    ways: dict[str, Way] = {}
    if placement.get("nodeSelector") and "node affinity/selector" in said:
        ways["selector"] = _select_other_nodes
    if "untolerated taint" in said:
        ways["toleration"] = _tolerate_a_taint
    if len(ways) > 1:
        question = "Should the pod get another node selector, or a toleration?"
        yield from case.pick("placement", question, ways, "Make that change.")(failing, case)
    else:
        yield from (step for way in ways.values() for step in way(failing, case))


def _select_other_nodes(failing: FailingPod, case: Case) -> Iterator[FixStep]:
    old, sub = failing.workload.placement["nodeSelector"], failing.subscription
    configured = sub.placement.get("nodeSelector") if sub else None
    new = configured
    if not configured or configured == old:  # else OLM has held a change back

        def objection(answer: str) -> str:
            if not _LABELS.fullmatch(answer):
                return "give labels as KEY=VALUE, with commas between them"
            return "that is its selector now" if _labels_in(answer) == old else ""

        answer = case.ask(
            "selector",
            "Which labels should its node have?",
            hint=f"It asks for {_in_words(old)} now. kubernetes.io/os=linux is any Linux node.",
            check=objection,
        )
        new = _labels_in(answer) or answer
        if sub:
            says = f"Set the node selector in Subscription {sub.name} to {answer}."
            selector = change("spec.config.nodeSelector", configured, new)
            yield edit(sub, says, selector, loses=_reach(failing))
    yield from failing.in_its_workload(
        f"set the node selector to {_in_words(new)}", change((*POD_SPEC, "nodeSelector"), old, new)
    )


def _tolerate_a_taint(failing: FailingPod, case: Case) -> Iterator[FixStep]:
    """OLM adds a Subscription's tolerations to those of the CSV."""
    old, sub = failing.workload.placement.get("tolerations", []), failing.subscription
    configured = sub.placement.get("tolerations", []) if sub else []
    if not (added := [each for each in configured if each not in old]):
        key = case.ask(
            "taint",
            "What is the key of the taint that the pod should tolerate?",
            hint="`kubectl describe nodes` lists the taints.",
            check=_objection_to_taint,
        )
        added = [{"key": key, "operator": "Exists"}]
        if sub:
            says = f"Add a toleration of {key} to Subscription {sub.name}."
            tolerations = change("spec.config.tolerations", configured, configured + added)
            yield edit(sub, says, tolerations, loses=_reach(failing))
    yield from failing.in_its_workload(
        "add the toleration", change((*POD_SPEC, "tolerations"), old, old + added)
    )


def _reach(failing: FailingPod) -> str:
    workloads = failing.operator.workloads
    others = ", ".join(each.name for each in workloads if each.ref != failing.workload.ref)
    return others and f"OLM gives this to every Deployment of the operator, so also to {others}."


def _objection_to_taint(key: str) -> str:
    if key.startswith(_OF_A_SICK_NODE):
        return "that taint marks a node that is unhealthy or cordoned, so repair the node instead"
    return "" if _TAINT.fullmatch(key) else "give only its key, with no value or effect"


def _labels_in(answer: str) -> dict[str, str]:
    pairs = (each.strip().partition("=") for each in answer.split(","))
    return {key: value for key, equals, value in pairs if equals}


def _in_words(labels: object) -> str:
    if not isinstance(labels, dict):
        return str(labels)
    return ",".join(f"{key}={value}" for key, value in labels.items())
