"""What the OperatorGroups of a namespace show by themselves."""

import re
from datetime import timedelta

import durationpy

from functions.core.resources.operator_groups import (
    UNPACK_RETRY_INTERVAL,
    UNPACK_TIMEOUT,
    OperatorGroup,
)


def go_duration(text: str) -> timedelta | None:
    if re.search("[dwy]|mm", text):  # units that the library has, and Go lacks
        return None
    try:
        return durationpy.from_str(text)
    except ValueError:
        return None


def bad_annotation(group: OperatorGroup) -> str:
    """OLM then ends each pass in silence."""
    given = {
        UNPACK_TIMEOUT: group.unpack_timeout,
        UNPACK_RETRY_INTERVAL: group.unpack_retry_interval,
    }
    bad = (f"{key}={value}" for key, value in given.items() if value and go_duration(value) is None)
    return next(bad, "")


def lacks_its_account(group: OperatorGroup) -> bool:
    return bool(group.service_account) and group.shows("OperatorGroupServiceAccount")


def selects_nothing(group: OperatorGroup) -> bool:
    return bool(group.selector) and not (group.listed_targets or group.targets)
