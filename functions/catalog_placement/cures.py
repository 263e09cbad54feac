"""The policy that would give a catalog pod a node on which it runs."""

import json

from functions.catalog_placement.architectures import ANNOTATION, LABEL
from functions.catalog_placement.catalogs import placement_in
from functions.catalog_placement.scheduling import obstacle, untolerated_taints, why_no_node_fits
from functions.core.kinds import NODE
from functions.core.model import Object
from functions.core.view import View

_WHERE = "the placement policy (or spec.grpcPodConfig, if the CatalogSource sets that field itself)"
# Kubernetes and its autoscaler set these on a node in trouble, where no pod should be sent.
_PASSING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeleted")


def cure_for_scheduling(pod: Object, view: View) -> str:
    placement, nodes = placement_in(pod.mapping("spec")), view.list(NODE)
    why = why_no_node_fits(placement, nodes)
    if nodes and not why:
        return (
            "A node has the right labels and taints, so make room there, or set "
            f"priorityClassName, or loosen the affinity or nodeSelector, in {_WHERE}."
        )
    tolerating = placement | {"tolerations": [{"operator": "Exists"}]}
    options = [untolerated_taints(placement, n) for n in nodes if not obstacle(tolerating, n)]
    options = [o for o in options if not any(t.text("key").startswith(_PASSING_TAINTS) for t in o)]
    if options:
        tolerations = [
            {"key": taint.text("key"), "operator": "Exists", "effect": taint.text("effect")}
            for taint in min(options, key=len)
        ]
        return f"Add `tolerations: {json.dumps(tolerations)}` to {_WHERE}."
    return (
        f"Make nodeSelector, affinity and tolerations fit a working node, in {_WHERE}, or label a "
        f"node to fit them{f'. In the way now: {why}' if why else ''}."
    )


def cure_for_architecture(pod: Object, view: View) -> str:
    by_node = {node.name: node.text("metadata", "labels", LABEL) for node in view.list(NODE)}
    failing = by_node.get(pod.text("spec", "nodeName"))
    others = sorted(set(by_node.values()) - {failing, ""}) if failing else ["amd64"]
    if not others:
        return f"Every node is {failing}: use a catalog image that is built for {failing}."
    return (
        f"Name the architectures that the image has{f', so not {failing}' if failing else ''}: "
        f"`architectures: [{', '.join(others)}]` in the placement policy, or for this catalog "
        f"alone the annotation `{ANNOTATION}: {','.join(others)}`. If the CatalogSource sets its "
        f"own affinity, neither applies: require {LABEL} there."
    )
