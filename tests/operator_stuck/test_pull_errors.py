"""Pull errors as containerd, CRI-O and Docker word them."""

import pytest

from functions.core.operators.pods.causes import CURES
from functions.core.operators.pods.pulls import pull_cannot_pass, pull_code

IMAGE = "reg.example.com/denied/x509:v1"  # a name may hold any word
CONTAINERD = f'failed to pull and unpack image "{IMAGE}": failed to resolve reference "{IMAGE}": '
CRIO = f"initializing source docker://{IMAGE}: "
PING = 'pinging container registry reg.example.com: Get "https://reg.example.com/v2/": '
HEAD = 'failed to do request: Head "https://reg.example.com/v2/denied/x509/manifests/v1": '
TIMEOUT = "dial tcp 192.0.2.1:443: i/o timeout"


def mirrored(mirror, source):
    return f"{CRIO}(Mirrors also failed: [m.example.com/x:v1: {mirror}]): {IMAGE}: {source}"


LASTING = {
    "image-not-found": [
        f"{CONTAINERD}{IMAGE}: not found",
        f"{CRIO}reading manifest v1 in reg.example.com/x: manifest unknown",
        mirrored("manifest unknown", "manifest unknown"),
    ],
    "image-unauthorized": [
        f"{CONTAINERD}failed to authorize: failed to fetch anonymous token: 401 Unauthorized",
        f"{CONTAINERD}unexpected status from HEAD request to https://reg.io/v2/x: 403 Forbidden",
        f"{CONTAINERD}pull access denied, repository does not exist or may require authorization",
        f"{CRIO}unable to retrieve auth token: invalid username/password",
        mirrored("authentication required", PING + TIMEOUT),
    ],
    "image-not-in-mirror": [mirrored("reading manifest v1: manifest unknown", PING + TIMEOUT)],
    "image-wrong-platform": [
        f"{CONTAINERD}no match for platform in manifest: not found",
        'choosing image instance: no image found in image index for architecture "s390x"',
        "no matching manifest for linux/arm64/v8 in the manifest list entries",
    ],
    "image-short-name": [
        "short name mode is enforcing, but image name x:v1 returns ambiguous list",
        'short-name "x:v1" did not resolve to an alias and no unqualified-search registries',
    ],
    "image-name-invalid": ['couldn\'t parse image name "X::1": invalid reference format'],
    "image-rejected": ["Source image rejected: A signature was required, but no signature exists"],
    "registry-untrusted": [
        f"{CONTAINERD}{HEAD}tls: failed to verify certificate: x509: certificate signed by unknown",
        mirrored("x509: certificate signed by unknown authority", PING + TIMEOUT),
    ],
    "registry-without-tls": [f"{CRIO}{PING}http: server gave HTTP response to HTTPS client"],
    "registry-unreachable": [
        f"{CRIO}{PING}Forbidden",
        f"{CONTAINERD}{HEAD}dial tcp: lookup reg.example.com: no such host",
    ],
}
PASSING = {
    "registry-unreachable": [
        f"{CONTAINERD}{HEAD}{TIMEOUT}",
        f"{CONTAINERD}failed to authorize: failed to fetch anonymous token: {HEAD}{TIMEOUT}",
        'Get "https://cdn.example.com/b?X-Amz-Signature=1": read: connection reset by peer',
        f"{CRIO}received unexpected HTTP status: 502 Bad Gateway",
    ],
    "registry-rate-limit": [f"{CONTAINERD}429 Too Many Requests", "pull QPS exceeded"],
    "no-space-for-image": ["write /var/lib/containerd/x: no space left on device"],
    "image-not-pulled": [f'Back-off pulling image "{IMAGE}"', f"{CRIO}something new"],
}


@pytest.mark.parametrize(
    ("message", "code", "is_lasting"),
    [
        (each, code, table is LASTING)
        for table in (LASTING, PASSING)
        for code, messages in table.items()
        for each in messages
    ],
)
def test_a_pull_error_has_its_own_cure(message, code, is_lasting):
    assert (pull_code(message), pull_cannot_pass(message)) == (code, is_lasting)
    assert CURES[code].advice
