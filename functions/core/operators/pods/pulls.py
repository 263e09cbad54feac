"""Why an image is not pulled, in the words of containerd, CRI-O, Docker and catalogd."""

import re
from dataclasses import replace

from functions.core.model.findings import Link
from functions.core.model.objects import shortened
from functions.core.model.view import View
from functions.core.operators.pods.causes import PodFault, Trouble
from functions.core.operators.recognised import with_recognised
from functions.core.resources.mirrors import DIGEST_MIRRORS, TAG_MIRRORS
from functions.core.resources.pods import ContainerStatus, Pod
from functions.core.resources.records import warnings_about

REASONS = (
    "ErrImagePull",
    "ImagePullBackOff",
    "RegistryUnavailable",
    "ImageInspectError",
    "InvalidImageName",
    "ErrImageNeverPull",
    "SignatureValidationFailed",
)
# Go reports a proxy's answer by its bare status text, after the quoted URL.
_PROXY_REFUSES = r'": (?:Forbidden|Proxy Authentication)'
# The first that fits counts: a wrong platform is also "not found", and a token that cannot be
# fetched is also "failed to authorize".
_CODES = {
    "image-name-invalid": "InvalidImageName|invalid reference format",
    "image-never-pulled": "ErrImageNeverPull",
    "image-short-name": "short[- ]name",
    "image-wrong-platform": "no match for platform|no image found in (?:manifest list|image index)"
    "|no matching manifest for|cannot be used on this platform",
    "image-format-unsupported": r"schema ?(?:version )?1\b|no longer supported since containerd",
    "image-rejected": "SignatureValidationFailed|image rejected|rejected by policy|is blocked in",
    "no-space-for-image": "no space left on device",
    "registry-without-tls": "HTTP response to HTTPS client",
    "registry-untrusted": "x509:",
    "registry-rate-limit": "toomanyrequests|too many requests|pull QPS exceeded",
    "registry-unreachable": rf"{_PROXY_REFUSES}|proxyconnect|dial (?:tcp|udp)|no such host"
    r"|timeout|deadline exceeded|connection (?:refused|reset)|\bEOF\b|RegistryUnavailable"
    "|Service Unavailable|Bad Gateway|Gateway Time|Internal Server Error",
    "image-not-found": "not found|NotFound|(?:manifest|name)[ _]unknown|deleted or has expired",
    "image-unauthorized": "unauthorized|authentication required|denied|forbidden"
    "|authorization failed|no basic auth credentials|invalid username",
}
_MAY_PASS = (
    "registry-unreachable",
    "registry-rate-limit",
    "no-space-for-image",
    "image-not-pulled",
)
_AS_IF_DISCONNECTED = (
    "registry-unreachable",
    "registry-untrusted",
    "image-unauthorized",
    "image-rejected",
    "image-not-pulled",
)
# An image's name may hold any word, and so may the signed URL of a layer.
_NAMES = re.compile(r'(?<=")[^"\s]+(?=")|[^\s"\[(]*[a-z0-9]\.[a-z][^\s"/]*/[^\s"]*')
_MIRRORS = re.compile(r"\(Mirrors also failed: (.*)\]\): (.*)", re.DOTALL)
_SECRETS = re.compile(r"image pull secrets \(([-a-z0-9., ]{1,300})\)")


def pull_code(message: str) -> str:
    """Where the source is out of reach, as on a disconnected cluster, the mirror's error counts."""
    if not (found := _MIRRORS.search(message)):
        return _code(message)
    mirror, source = _code(found[1]), _code(found[2])
    if mirror == "image-not-found" and source in ("registry-unreachable", "image-unauthorized"):
        return "image-not-in-mirror"
    return mirror if source in ("registry-unreachable", "image-rejected") else source


def pull_cannot_pass(message: str) -> bool:
    """Unlike a timeout or a rate limit."""
    is_shut_out = re.search(f"no such host|{_PROXY_REFUSES}", message)
    return pull_code(message) not in _MAY_PASS or bool(is_shut_out)


def _code(message: str) -> str:
    words = _NAMES.sub("", message)
    fitting = (code for code, form in _CODES.items() if re.search(form, words, re.IGNORECASE))
    return next(fitting, "image-not-pulled")


def pull_fault(pod: Pod, container: ContainerStatus, view: View, is_late: bool) -> PodFault:
    waiting, name = container.waiting, container.name
    image, message = pod.spec_of(container).image or container.image, waiting.message
    if waiting.reason == "ImagePullBackOff":  # before Kubernetes 1.32, this only says that it waits
        failures = (e.message for e in warnings_about(pod, view, "Failed") if e.concerns(name))
        message = next((each for each in failures if each.startswith("Failed to pull")), message)
    why = f"{waiting.reason}: {message.replace(image, '')}"
    code, says = pull_code(why), with_recognised(f"cannot pull {image}: {waiting.reason}", why)
    if code == "image-unauthorized" and (secrets := _missing_secrets(pod, view)):
        code, says = "pull-secret-missing", f"{says}; the kubelet finds no pull secret {secrets}"
    is_lasting = is_late or pull_cannot_pass(why)
    quote = shortened(message)
    return PodFault(pod, Trouble.NOT_PULLED, code, says, is_lasting, name, quote, image)


def _missing_secrets(pod: Pod, view: View) -> str:
    events = warnings_about(pod, view, "FailedToRetrieveImagePullSecret")
    found = _SECRETS.search(events[0].message) if events else None
    return found[1] if found else ""


def with_mirrors(fault: PodFault, view: View) -> PodFault:
    """On OpenShift, a pull by tag passes by the mirrors that are for digests."""
    # Only CRI-O has such mirrors, and it says so if it has tried one.
    is_ruled_out = re.search("failed to pull and unpack|Mirrors also failed", fault.quote)
    if fault.code not in _AS_IF_DISCONNECTED or is_ruled_out or "@" in fault.image:
        return fault
    repository = re.sub(r":[^/]*$", "", fault.image)
    sets = (each for kind in DIGEST_MIRRORS for each in view.list(kind))
    mirror = next((each for each in sets if each.mirrors(repository)), None)
    if not mirror or any(each.mirrors(repository) for each in view.list(TAG_MIRRORS)):
        return fault
    why = "mirrors that repository only for pulls by digest, and the image is named by a tag"
    return replace(
        fault,
        code="mirror-for-digests-only",
        says=f"{fault.says}; {mirror.kind.name} {mirror.name} {why}",
        blamed=(Link(mirror.ref, "applies only to digests"),),
    )
