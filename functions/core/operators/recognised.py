"""The parts of a program's message that opmedic recognises, and may therefore send and store.

The message itself may hold a secret, so it goes only in a `quote`. Each form here gives opmedic's
own words, and takes from the message nothing but names and numbers from fixed places.
"""

import re

from functions.core.model.objects import Explained

_NAME = r"[-\w.]{1,253}"
_MOST_PARTS = 4
_FORMS = {
    # The API server
    rf"exceeded quota: ({_NAME})": r"ResourceQuota \1 is exceeded",
    rf"failed quota: ({_NAME})": r"ResourceQuota \1 needs requests or limits",
    r'violates PodSecurity "(\w+)': r"it violates the Pod Security level \1",
    "security context constraint": "no security context constraint admits it",
    "pod security policy": "no pod security policy admits it",
    "usage per|limit to request ratio": "a LimitRange refuses it",
    rf'failed calling webhook "({_NAME})"': r"webhook \1 does not answer",
    rf'admission webhook "({_NAME})" denied': r"webhook \1 denies it",
    r"conversion webhook for [-\w./]+, Kind=(\w+) failed": r"the conversion of \1 fails",
    r'User "([-\w.:]+)" cannot (\w+) resource "([-\w./]+)"': r"\1 may not \2 \3",
    "attempting to grant RBAC": "it would grant rights that the installer lacks",
    r"(?s)\b(spec[.\w]+): Invalid value.*field is immutable": r"\1 is immutable",
    rf"(?i)\b(secret|configmap|service ?account|service|namespace|persistentvolumeclaim)s? "
    rf'"({_NAME})" not found': r"\1 \2 does not exist",
    r'no matches for kind "(\w+)" in version "([-\w./]+)"': r"the cluster has no \1 in \2",
    # The scheduler and the kubelet
    r"(\d+)/(\d+) nodes are available": r"\1 of \2 nodes fit",
    r"Insufficient ([-\w./]*\w)": r"too little \1",
    "untolerated taint|had taint": "a taint is not tolerated",
    "didn't match (?:Pod's )?node": "its node selector or affinity does not match",
    rf"couldn't find key ({_NAME}) in (Secret|ConfigMap) ([-\w./]+)": r"\2 \3 has no key \1",
    "(Liveness|Readiness|Startup) probe (?:failed|errored)": r"\1 probe failed",
    r"probe failed with statuscode: (\d{3})": r"HTTP status \1",
    "Multi-Attach error": "the volume is attached to another node",
    "(?i)exec format error": "its binary is for another architecture",
    r'exec: "([-\w./]{1,200})": (?:stat .*no such file|executable file not)': (
        r"its command \1 does not exist"
    ),
    r"executable file `([-\w./]{1,200})` not found": r"its command \1 does not exist",
    "runAsNonRoot": "it must not run as root, and its image names no other user by number",
    "unbound immediate PersistentVolumeClaims": "its volume claim is not bound",
    "didn't match pod anti-affinity": "its pod anti-affinity is not met",
    "didn't have free ports": "its host port is taken",
    # Registries and the network
    "no match for platform|no image found in (?:manifest list|image index)": (
        "the image is not built for this platform"
    ),
    "(?is)^(?!.*no match for platform).*?(?:manifest unknown|name unknown|code = NotFound)": (
        "the image is not found"
    ),
    "short[- ]name (?:mode|resolution)|no unqualified-search": "the runtime refuses a short name",
    "Mirrors also failed": "its mirrors fail too",
    '": Forbidden$|proxyconnect': "a proxy does not let it through",
    "(?i)unauthorized|authentication required|access denied": "access is unauthorized",
    "(?i)toomanyrequests|429 Too Many": "requests are rate limited",
    "x509: certificate has expired": "a certificate has expired",
    "x509: certificate (?:signed by unknown|is valid for)": "a certificate is not trusted",
    "no such host": "a host name does not resolve",
    "connection refused": "a connection is refused",
    "i/o timeout|deadline exceeded|Client.Timeout": "a request timed out",
    # OLM
    r"minKubeVersion|CSV version requirement not met": "Kubernetes is too old for it",
    rf"validating upgrade for CRD \"({_NAME})\"": r"CRD \1 fails the upgrade safety check",
    r"Kind=(\w+) \"([-\w./]+)\": updated validation": r"\1 \2 breaks the new schema",
    r"(webhook|apiService)Definitions are not supported": r"\1 definitions are not supported",
    "deployment changed": "something changes its Deployment",
}


def recognised(message: str) -> str:
    """Empty if no part of it is known."""
    found = ((re.search(form, message), words) for form, words in _FORMS.items())
    return ", ".join([each.expand(words) for each, words in found if each][:_MOST_PARTS])


def with_recognised(words: str, message: str) -> str:
    parts = recognised(message)
    return f"{words} ({parts})" if parts else words


def reason_of(explained: Explained, otherwise: str = "no reason is given") -> str:
    """Its reason, if that is the one word that it should be, and what its message tells."""
    is_a_word = explained.reason.isalnum()
    return with_recognised(explained.reason if is_a_word else otherwise, explained.message)
