"""What kind of pod holds a lock: whether another would lead after it, and under which name.

An empty ConfigMap that a pod owns can also be the marker of a one-off task. It is a leader's lock
only if some other pod would take it.
"""

import re

from functions.core.model.view import View
from functions.core.resources.pods import POD, Pod

_KEEP_REPLICAS = ("ReplicaSet", "DaemonSet", "StatefulSet", "ReplicationController")
_NAME_PODS_AT_RANDOM = ("ReplicaSet", "DaemonSet", "ReplicationController", "Job")
_ORDINAL = re.compile(r"-\d{1,4}$")  # a random suffix has five characters
_LABELS_OF_A_VERSION = ("pod-template-hash", "controller-revision-hash", "pod-template-generation")


def has_successor(holder: Pod, view: View) -> bool:
    return is_replica(holder) or has_live_twin(holder, view)


def is_replica(pod: Pod) -> bool:
    return any(owner.kind in _KEEP_REPLICAS for owner in pod.owners)


def has_live_twin(holder: Pod, view: View) -> bool:
    """Another pod with the same labels and containers, which has not ended."""
    labels, _ = likeness = _likeness(holder)
    return bool(labels) and any(
        pod.uid != holder.uid and _likeness(pod) == likeness
        for pod in view.list(POD, holder.namespace)
        if not (pod.is_terminal or pod.is_being_deleted)
    )


def name_can_come_back(name: str, holder: Pod | None) -> bool:
    """A new pod with the holder's name sees the lock, and takes itself for the leader."""
    if not holder:
        return bool(_ORDINAL.search(name))
    return bool(holder.owners) and not any(o.kind in _NAME_PODS_AT_RANDOM for o in holder.owners)


def is_disposable(pod: Pod) -> bool:
    """Whoever made any other pod may still want its result, or the volumes that it owns.

    The chart's admission-deletes.yaml has the same test.
    """
    return bool(pod.owners) and all(
        owner.api_version.startswith("apps/") and owner.kind in ("ReplicaSet", "DaemonSet")
        for owner in pod.owners
    )


def _likeness(pod: Pod) -> tuple[dict[str, str], list[str]]:
    labels = {key: value for key, value in pod.labels.items() if key not in _LABELS_OF_A_VERSION}
    return labels, [container.name for container in pod.container_specs]
