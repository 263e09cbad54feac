"""What to do about a catalog's pod. OLM writes its spec, so only a few things can be changed."""

from functions.core.operators.operator import Setting
from functions.core.operators.pods.causes import PodFault
from functions.core.resources.catalogs import CatalogSource

_SLOW = (
    "OLM does not let you change the probes or the CPU of this pod. Use an image with a prebuilt "
    "cache (opm serve --cache-only) or with fewer packages, or a node that is less busy."
)
_MEMORY = (
    "Raise or remove the limit that it gets, most often from a LimitRange, or use a catalog with "
    "fewer packages."
)
_INSTEAD = {
    "killed-by-probe": _SLOW,
    "not-ready": _SLOW,
    "out-of-memory": _MEMORY,
    "killed": f"Exit code 137 most often means a lack of memory. {_MEMORY}",
    "no-room": "Free or add a node with room.",
    "over-storage-limit": "Raise the ephemeral-storage limit that it gets from a LimitRange.",
    "node-pressure": "Free up the resource that its node is short of.",
    "missing-file": "Rebuild the catalog's image, or correct its paths.",
    "panic": "Use another version of the catalog's image.",
}
_AS_ROOT = ("runs-as-root", "file-not-accessible")
_WHERE = {
    Setting.IMAGE: "The image is in the catalog's spec.image.",
    Setting.PULL_SECRET: "The pod takes its pull secrets from the catalog's spec.secrets.",
    Setting.PLACEMENT: "The pod's placement is in the catalog's spec.grpcPodConfig.",
    Setting.RESOURCES: "spec.grpcPodConfig.memoryTarget sets the memory that the pod requests.",
}


def for_its_pod(catalog: CatalogSource, fault: PodFault) -> str:
    advice, setting = _INSTEAD.get(fault.code, fault.advice), fault.cure.setting
    if catalog.is_openshift_default:  # an edit would be undone
        secret = " It belongs in the global pull secret, openshift-config/pull-secret."
        return advice + (secret if setting == Setting.PULL_SECRET else "")
    if fault.code in _AS_ROOT:
        return (
            "Rebuild the image with a newer opm, or set spec.grpcPodConfig.securityContextConfig "
            "to legacy if the namespace's Pod Security level allows that."
        )
    if fault.code == "image-not-pulled":
        return f"{advice} {_WHERE[Setting.PULL_SECRET]}"
    if fault.code in _INSTEAD and _MEMORY not in advice:
        return advice
    return f"{advice} {_WHERE[setting]}" if setting in _WHERE else advice


def afterwards(catalog: CatalogSource) -> str:
    instead = "If you delete the catalog instead, annotate"
    if catalog.is_openshift_default:
        instead = (
            "OpenShift undoes an edit or a deletion of this default catalog. If you do not need "
            "it, disable it in spec.sources of the OperatorHub object named cluster. Then annotate"
        )
    return (
        f"OLM continues by itself once the catalog works. {instead} each blocked Subscription, or "
        "it waits up to 15 minutes."
    )
