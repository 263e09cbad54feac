"""Every rule, with its function and its default mode. A rule is imported only when needed."""

import importlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace

from functions.core.rule import Concern, Mode, Rule
from functions.core.settings import Settings, read_settings

PACKAGES = {
    "replace_catalog_pod": "pod_failed",
    "release_leader_lock": "pod_failed",
    "reset_subscription_status": "subscription_recreated",
    "place_catalog_pods": "catalog_placement",
    "retry_bundle_unpack": "bundle_unpack_failed",
}


@dataclass(frozen=True)
class Entry:
    """The rule `a-b` is the object `a_b`, in the module `a_b` of its function's package."""

    function: str
    default: Mode = Mode.REPORT
    can_repair: bool = True


RULES = {
    "dead-catalog-pod": Entry("replace_catalog_pod", Mode.REPAIR),
    "stuck-catalog-pod": Entry("replace_catalog_pod", Mode.REPAIR),
    "stale-leader-lock": Entry("release_leader_lock", Mode.REPAIR),
    "ownerless-leader-lock": Entry("release_leader_lock"),
    "unreachable-leader": Entry("release_leader_lock", can_repair=False),
    "wedged-subscription": Entry("reset_subscription_status", Mode.REPAIR),
    "orphan-csv": Entry("reset_subscription_status"),
    "missing-csv": Entry("reset_subscription_status"),
    "duplicate-csv": Entry("reset_subscription_status", can_repair=False),
    "failed-install-plan": Entry("reset_subscription_status", can_repair=False),
    "catalog-placement": Entry("place_catalog_pods", Mode.REPAIR),
    "unschedulable-catalog-pod": Entry("place_catalog_pods", can_repair=False),
    "blanket-toleration": Entry("place_catalog_pods", can_repair=False),
    "failed-bundle-unpack": Entry("retry_bundle_unpack", Mode.REPAIR),
}


def load_settings(environ: Mapping[str, str] = os.environ) -> Settings:
    return read_settings(environ, {name: entry.can_repair for name, entry in RULES.items()})


def load_concern(function: str, settings: Settings) -> Concern:
    modes = {
        name: settings.modes.get(name, entry.default)
        for name, entry in RULES.items()
        if entry.function == function
    }
    rules = (_load_rule(name, mode) for name, mode in modes.items() if mode != Mode.OFF)
    return Concern(function, tuple(rules), _load_policy(function, settings))


def load_concerns(settings: Settings) -> list[Concern]:
    return [load_concern(function, settings) for function in PACKAGES]


def _load_policy(function: str, settings: Settings) -> object:
    if function != "place_catalog_pods" or not settings.placement_file:
        return None
    # Imported here, to keep pydantic off the start-up path of the other functions.
    from functions.catalog_placement.policy_file import read_policy

    return read_policy(settings.placement_file)


def _load_rule(name: str, mode: Mode) -> Rule:
    identifier = name.replace("-", "_")
    module = importlib.import_module(f"functions.{PACKAGES[RULES[name].function]}.{identifier}")
    rule: Rule = getattr(module, identifier)
    return replace(rule, name=name, mode=mode)
