"""A fault that no repair can mend. The demo sets its states, as no container runs here."""

from functions.sandbox.client import Object
from functions.sandbox.controllers.rollouts import run_out_of_memory
from functions.sandbox.demo.faults import Fault, name_of, serving_catalog
from functions.sandbox.demo.stage import DemoCluster
from functions.sandbox.loader import load
from functions.sandbox.operator import installed_operator, operator_group

_RULE = "failing-operator-pod"


def out_of_memory(stage: DemoCluster, namespace: str) -> Fault:
    client = stage.client
    serving_catalog(stage, "catalog", namespace)
    with stage.olm.paused:
        load(client, [operator_group(namespace)])
        pod, _, deployment, csv, *_ = load(client, _running_operator("db", namespace))
        neighbour, *_ = load(client, _running_operator("mq", namespace))

    def ending() -> str | None:
        reported = {(each["rule"], each["name"]) for each in stage.outcomes(namespace)}
        is_the_one_finding = reported == {(_RULE, name_of(pod))}
        return "it is reported" if is_the_one_finding else None

    return Fault(
        namespace,
        _RULE,
        "operator db is down, and its Subscription shows no error",
        lambda: run_out_of_memory(client, csv, deployment, pod),
        [],
        ending,
        {"a healthy operator's pod": neighbour},
    )


def _running_operator(package: str, namespace: str) -> list[Object]:
    """From its pod up to its Subscription."""
    return list(reversed(installed_operator(package, namespace, workload=f"{package}-operator")))
