"""Which objects a pod's event concerns."""

from functions.core.api import Query
from functions.core.cloud_event import Hint
from functions.core.kinds import CONFIG_MAP, NAMESPACE
from functions.core.live import CachedView, objects
from functions.core.model import Object, Ref
from functions.core.pods import catalog_of, is_terminal
from functions.core.rule import Concern
from functions.core.wake import hinted_object, if_suspect
from functions.pod_failed.locks import holder_of


def suspect_catalog_pod(hint: Hint, view: CachedView, concern: Concern) -> list[Ref]:
    suspects = if_suspect(hint, view, concern)
    if suspects and hint.object and (catalog := catalog_of(hint.object)):
        # The executor is about to ask for each: the pod to judge it, the others for an opt-out.
        view.read_together(hint.ref, catalog, Ref(NAMESPACE, "", hint.ref.namespace))
    return suspects


def locks_of_pod(hint: Hint, view: CachedView, concern: Concern) -> list[Ref]:
    pod = hinted_object(hint, view)
    if pod and not is_terminal(pod) and not _node_has_fallen_silent(pod):
        return []
    # A lock has no label to select on.
    config_maps = objects(view.api, Query(CONFIG_MAP, hint.ref.namespace, metadata_only=True))
    return [each.ref for each in config_maps if holder_of(each) == hint.ref]


def _node_has_fallen_silent(pod: Object) -> bool:
    """The node controller then marks a pod not Ready, against the kubelet's last word."""
    containers = pod.each("status", "containerStatuses")
    return (
        pod.condition("Ready").text("status") == "False"
        and bool(containers)
        and all(container.at("ready") for container in containers)
        and not pod.at("spec", "readinessGates")
    )
