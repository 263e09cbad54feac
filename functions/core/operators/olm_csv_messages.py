"""What OLM's messages about CSVs mean. No other module reads their wording."""

import enum
import re

_NAME = r"[-\w.:]{1,253}"


class Shortfall(enum.Enum):
    """Why a requirement that exists is not met, each with its wording."""

    BAD_MIN_VERSION = "CSV version parsing error"
    NO_SERVER_VERSION = "Server version (?:discovery|parsing) error"
    VERSION_NOT_SERVED = "CRD version not served"
    NOT_ESTABLISHED = "Established condition is False"
    CRD_OF_ANOTHER = "installed alongside other CSV"
    ACCOUNT_OF_ANOTHER = "owned by another ClusterServiceVersion|[Ss]ervice account is stale"


def shortfall_in(message: str) -> Shortfall | None:
    return next((each for each in Shortfall if re.search(each.value, message)), None)


def missing_part(message: str) -> tuple[str, str] | None:
    """The resource, in lower case, and the name of what OLM looked for and did not find."""
    found = re.search(rf'\b([A-Za-z]{{1,40}}?)s?(?:\.[.a-z0-9]+)? "({_NAME})" not found', message)
    return (found[1].lower(), found[2]) if found else None


def tells_of_another_owner(message: str) -> bool:
    return bool(re.search("(?i)adopt|owned by|service reference mismatch", message))


def tells_of_a_replaced_certificate(message: str) -> bool:
    return "CA cert hash does not match" in message


def tells_of_an_expired_certificate(message: str) -> bool:
    """Of a CSV with an APIService."""
    return bool(re.search(r"(?:serving|CA) cert not active", message))


def tells_of_an_outdated_condition(message: str) -> bool:
    """Of a CSV that waits for its predecessor's OperatorCondition."""
    return "is outdated" in message


def tells_of_a_restart(message: str) -> bool:
    """Of a CSV that has left Succeeded only because a pod was down."""
    return "waiting for deployment" in message


class Relapse(enum.Enum):
    """Why a CSV has left Succeeded, each with its wording. A name is also a finding's code."""

    DEPLOYMENT_CHANGED = "deployment changed"
    DEPLOYMENT_DELETED = "missing deployment"
    WEBHOOK_CHANGED = "(?i)webhooks not installed"
    API_UNAVAILABLE = "(?i)APIServices not installed"


def relapse_in(message: str) -> Relapse | None:
    return next((each for each in Relapse if re.search(each.value, message)), None)


def openshift_limit_of(csv: str, message: str) -> str | None:
    """Of a refused cluster upgrade; `csv` is namespace/name.

    None if the message does not name that CSV, and empty if it gives no version for it.
    """
    limit = r"(?: is (?:incompatible with OpenShift (?:minor )?versions greater than )?(\d+\.\d+))?"
    found = re.search(rf"(?<![-\w]){re.escape(csv)}(?= (?:is|has) ){limit}", message)
    return (found[1] or "") if found else None
