"""The policy that would give a catalog pod a node on which it runs."""

import json

from functions.catalog_placement.architectures import ANNOTATION, LABEL
from functions.catalog_placement.scheduling import obstacle, untolerated_taints, why_no_node_fits
from functions.core.model.view import View
from functions.core.resources.cluster import NODE
from functions.core.resources.pods import Pod

_WHERE = "the placement policy (or spec.grpcPodConfig, if the CatalogSource sets that field itself)"
# Kubernetes and its autoscaler set these on a node in trouble, where no pod should be sent.
_PASSING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeleted")


def remedy_for_scheduling(pod: Pod, view: View) -> str:
    placement, nodes = dict(pod.placement), view.list(NODE)
    why = why_no_node_fits(placement, nodes)
    if nodes and not why:
        return (
            "A node has the right labels and taints, so make room there, or set "
            f"priorityClassName, or loosen the affinity or nodeSelector, in {_WHERE}."
        )
    tolerating = placement | {"tolerations": [{"operator": "Exists"}]}
    options = [untolerated_taints(placement, n) for n in nodes if not obstacle(tolerating, n)]
    options = [o for o in options if not any(t.key.startswith(_PASSING_TAINTS) for t in o)]
    if options:
        tolerations = [
            {"key": taint.key, "operator": "Exists", "effect": taint.effect}
            for taint in min(options, key=len)
        ]
        return f"Add `tolerations: {json.dumps(tolerations)}` to {_WHERE}."
    return (
        f"Make nodeSelector, affinity and tolerations fit a working node, in {_WHERE}, or label a "
        f"node to fit them{f'. In the way now: {why}' if why else ''}."
    )


def remedy_for_architecture(pod: Pod, view: View) -> str:
    by_node = {node.name: node.labels.get(LABEL, "") for node in view.list(NODE)}
    failing = by_node.get(pod.node_name)
    others = sorted(set(by_node.values()) - {failing, ""}) if failing else ["amd64"]
    if not others:
        return f"Every node is {failing}: use a catalog image that is built for {failing}."
    return (
        "List the architectures that the image "
        f"supports{f', so not {failing}' if failing else ''}: `architectures: "
        f"[{', '.join(others)}]` in the placement policy, or for this catalog alone the "
        f"annotation `{ANNOTATION}: {','.join(others)}`. If the CatalogSource sets its own "
        f"affinity, neither applies: require {LABEL} there."
    )
