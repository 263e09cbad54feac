"""What the messages of OLM v1 mean. No other module reads their wording."""

import enum
import re


class ExtensionError(enum.Enum):
    """Each with its wording. The first that matches counts. A name is also a finding's code."""

    CATALOG = "error walking catalogs"
    NO_UPGRADE_EDGE = "error upgrading from currently installed version.*no bundles found"
    NO_BUNDLE = "no bundles found for package"
    TIE = "in multiple catalogs with the same priority"
    DEPENDENCY = "has a dependency declared via property"
    UNSUPPORTED = (
        "unsupported bundle|do not support targeting all namespaces|Definitions are not supported"
    )
    BAD_REFERENCE = "error parsing image reference"
    PULL = "error creating image source|error copying image"
    NO_ROLE = r'RBAC: \[?(?:cluster)?role\S* "[^"]*" not found'
    NO_ACCOUNT = r'(?i)service ?accounts? "[^"]*" (?:in namespace "[^"]*" )?not found'
    NO_NAMESPACE = r'namespaces "[^"]*" not found'
    TAKEN = "already exists in namespace.*cannot be managed|exists and cannot be imported"
    UNSAFE_CRD = "validating upgrade for CRD"
    FORBIDDEN = r'User "[^"]+" cannot|attempting to grant RBAC|pre-authorization failed'
    REFUSED = "is forbidden|denied the request|failed calling webhook"
    IMMUTABLE_FIELD = "field is immutable"
    NO_API = "no matches for kind"
    CONFIGURATION = "invalid ClusterExtension configuration|invalid deploymentConfig"


def extension_error_in(message: str) -> ExtensionError | None:
    return next((e for e in ExtensionError if re.search(e.value, message, re.DOTALL)), None)


def failing_cluster_catalog(message: str) -> str:
    """The name of the ClusterCatalog that an extension's message blames, if any."""
    found = re.search(r'error walking catalogs.*?catalog "([^"]+)"', message, re.DOTALL)
    return found[1] if found else ""


def tells_of_unstorable_content(message: str) -> bool:
    return "error storing fbc" in message


def refused_user(message: str) -> str:
    found = re.search(r'[Uu]ser "([-\w.:]+)" (?:cannot|\(groups)', message)
    return found[1] if found else ""


def missing_role(message: str) -> str:
    """Its kind and name, if the API server says that a binding names a role that is not there."""
    found = re.search(r'RBAC: \[?(cluster)?role\S* "([-\w.:]+)" not found', message)
    return f"{'ClusterRole' if found[1] else 'Role'} {found[2]}" if found else ""


def tells_of_lost_content(message: str) -> bool:
    """catalogd answers, and does not have the catalog."""
    return bool(re.search("status code:? 404", message))


def blocks_cluster_upgrade(extension: str, message: str) -> bool:
    return f'ClusterExtension "{extension}"' in message
