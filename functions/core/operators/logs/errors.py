"""The errors that opmedic knows in a program's words.

Each field is a name, a verb or an address that has matched a strict pattern, or else is empty. So
a field, and `str(error)`, may go into evidence, a chat message and a command. Two errors are equal
if they have one cause.
"""

import enum
from dataclasses import dataclass, field


class Known:
    """`str()` gives a clause, such as "the cluster has no Widget in example.com/v1"."""


class Why(enum.StrEnum):
    """Why a call over the network failed."""

    NO_SERVICE = "its Service does not exist"
    NO_PORT = "its Service has no such port"
    NO_ENDPOINTS = "its Service has no Ready pod"
    REFUSED = "the connection is refused"
    TIMEOUT = "the call times out"
    NO_ROUTE = "there is no route to it"
    NO_HOST = "its name does not resolve"
    UNTRUSTED = "its certificate is signed by an unknown authority"
    EXPIRED = "its certificate has expired or is not yet valid"
    WRONG_NAME = "its certificate is for another name"
    NO_PATH = "it does not serve that path"
    PROXY = "a proxy is in the way"
    UNKNOWN = "the call fails"


def _dotted(*parts: str) -> str:
    return ".".join(filter(None, parts))


@dataclass(frozen=True)
class Denied(Known):
    """The API server answered Forbidden. The user need not be the operator's own account."""

    user: str
    verb: str
    resource: str
    subresource: str = ""
    group: str = ""
    namespace: str = ""  # empty at the cluster scope
    name: str = field(default="", compare=False)
    # (Role or ClusterRole, name): bound to the user, but they do not exist.
    missing_roles: tuple[tuple[str, str], ...] = ()
    denied_by: str = ""  # a platform that refuses it whatever RBAC says, such as GKE Autopilot

    @property
    def account(self) -> tuple[str, str] | None:
        """The namespace and name, if the user is a ServiceAccount."""
        *prefix, namespace, name = ["", *self.user.split(":")]
        return (namespace, name) if prefix == ["", "system", "serviceaccount"] else None

    def __str__(self) -> str:
        what = "/".join(filter(None, [_dotted(self.resource, self.group), self.subresource]))
        where = f"in namespace {self.namespace}" if self.namespace else "at the cluster scope"
        causes = [f"{kind} {name} does not exist" for kind, name in self.missing_roles]
        causes += [f"{self.denied_by} denies it"] if self.denied_by else []
        why = f" ({', '.join(causes)})" if causes else ""
        return f"{self.user} is forbidden to {self.verb} {what} {where}{why}"


@dataclass(frozen=True)
class AskedRule:
    groups: tuple[str, ...]
    resources: tuple[str, ...]
    verbs: tuple[str, ...]


@dataclass(frozen=True)
class Escalation(Known):
    """It writes a role or binding with rights that it does not hold itself."""

    user: str
    lacks: tuple[AskedRule, ...]
    resource: str = ""  # such as clusterroles
    name: str = field(default="", compare=False)

    def __str__(self) -> str:
        rights = "; ".join(f"{', '.join(g.verbs)} on {', '.join(g.resources)}" for g in self.lacks)
        return f"{self.user} may not grant rights that it lacks{rights and f' ({rights})'}"


@dataclass(frozen=True)
class OwnerDenied(Known):
    """The message names what it tried to create, and not the owner."""

    resource: str

    def __str__(self) -> str:
        return f"it may not update the finalizers of the owner of the {self.resource} it creates"


@dataclass(frozen=True)
class Unauthorized(Known):
    def __str__(self) -> str:
        return "the API server does not accept its token"


@dataclass(frozen=True)
class MissingApi(Known):
    """Not installed, or removed. Each message gives other parts of it."""

    kind: str = ""
    group: str = ""
    version: str = ""
    resource: str = ""

    def __str__(self) -> str:
        api = "/".join(filter(None, [self.group, self.version]))
        what = " in ".join(filter(None, [self.kind or self.resource, api]))
        return f"the cluster does not serve {what or 'an API that it asks for'}"


@dataclass(frozen=True)
class BrokenDiscovery(Known):
    """An APIService is registered, and does not answer."""

    group: str
    version: str

    def __str__(self) -> str:
        return f"the API {self.group}/{self.version} does not answer"


@dataclass(frozen=True)
class MissingOperator(Known):
    name: str

    def __str__(self) -> str:
        return f"it needs the operator {self.name}, which is not installed"


@dataclass(frozen=True)
class CacheNotSynced(Known):
    """A symptom. The kind may be innocent, and another error has the cause."""

    kind: str = field(default="", compare=False)

    def __str__(self) -> str:
        return "its caches did not sync in time"


@dataclass(frozen=True)
class Undecodable(Known):
    """One object that it cannot decode blocks the whole kind. The message does not name it."""

    kind: str
    path: str = ""  # such as spec.size
    found: str = ""  # a JSON type
    wanted: str = ""  # a type of Go or Java

    def __str__(self) -> str:
        where = f": field {self.path}" if self.path else ""
        types = f" holds a {self.found}, not {self.wanted}" if where and self.found else ""
        return f"it cannot decode a {self.kind or 'resource'}{where}{types}"


@dataclass(frozen=True)
class LeaseFailed(Known):
    """It cannot read or write its lock. The same entry often gives the cause as another error."""

    namespace: str = field(default="", compare=False)
    name: str = field(default="", compare=False)

    def __str__(self) -> str:
        name = f" {self.namespace}/{self.name}" if self.name else ""
        return f"it cannot read or write its Lease{name}"


@dataclass(frozen=True)
class LeadershipLost(Known):
    def __str__(self) -> str:
        return "it lost the leader election"


@dataclass(frozen=True)
class WebhookFailed(Known):
    """As a caller sees it. The webhook may be another operator's."""

    webhook: str
    why: Why
    namespace: str = ""
    service: str = ""

    def __str__(self) -> str:
        return f"webhook {self.webhook} cannot be called: {self.why}"


@dataclass(frozen=True)
class ConversionFailed(Known):
    kind: str
    group: str
    why: Why
    namespace: str = ""
    service: str = ""

    def __str__(self) -> str:
        return f"the conversion webhook of {_dotted(self.kind, self.group)} fails: {self.why}"


@dataclass(frozen=True)
class CertificateRefused(Known):
    """As the server of a webhook sees it."""

    def __str__(self) -> str:
        return "callers refuse its TLS certificate"


@dataclass(frozen=True)
class ApiServerUnreachable(Known):
    address: str  # the host, perhaps with a port
    why: Why
    proxy: str = ""  # host:port, if the message has it

    def __str__(self) -> str:
        proxy = f" ({self.proxy})" if self.proxy else ""
        return f"it cannot reach the API server at {self.address}: {self.why}{proxy}"


@dataclass(frozen=True)
class Panic(Known):
    what: str = ""  # only a fault of Go's runtime, such as "nil pointer dereference"

    def __str__(self) -> str:
        return f"it panics{self.what and f' ({self.what})'}"


@dataclass(frozen=True)
class OutOfMemory(Known):
    """The runtime's own limit, such as Java's heap. The kernel's kill leaves no line."""

    def __str__(self) -> str:
        return "it runs out of memory"


@dataclass(frozen=True)
class MissingVariable(Known):
    name: str

    def __str__(self) -> str:
        return f"the environment variable {self.name} is not set"


@dataclass(frozen=True)
class UnknownFlag(Known):
    name: str  # with its dashes

    def __str__(self) -> str:
        return f"it does not know the flag {self.name}"


@dataclass(frozen=True)
class MissingFlag(Known):
    name: str  # with its dashes

    def __str__(self) -> str:
        return f"it needs the flag {self.name}"


@dataclass(frozen=True)
class MissingFile(Known):
    path: str

    def __str__(self) -> str:
        return f"the file {self.path} does not exist"


@dataclass(frozen=True)
class WrongArchitecture(Known):
    def __str__(self) -> str:
        return "its binary is for another architecture (exec format error)"
