from collections.abc import Iterator
from dataclasses import dataclass

from functions.core.model.findings import Facts, Finding, Grace
from functions.core.model.objects import shortened
from functions.core.model.operators import (
    Stage,
    progressing,
    unchecked,
)
from functions.core.model.rule import Context, Said
from functions.core.operators import olm_v1_messages
from functions.core.operators.allowances import DEADLINE, START
from functions.core.operators.olm_v1 import OlmV1
from functions.core.operators.olm_v1_messages import ExtensionError
from functions.core.operators.recognised import with_recognised
from functions.core.operators.refusals import refusal_in
from functions.core.operators.rule import operator_rule
from functions.core.resources.extensions import CLUSTER_CATALOG, Extension
from functions.core.resources.workloads import DEPLOYMENT
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_NEVER_RECREATE = (
    "Do not delete the extension to start again: that deletes its CRDs and their objects."
)
_OTHER_BUNDLE = "Choose another version, or install it with classic OLM."
_WORDS = {
    ExtensionError.CATALOG: (
        "a catalog that its selector matches cannot be read",
        "Fix that ClusterCatalog, or leave it out with spec.source.catalog.selector.",
    ),
    ExtensionError.NO_UPGRADE_EDGE: (
        "no upgrade leads from the installed version to the one that it asks for",
        "Ask for a version that the catalog upgrades to, step by step. upgradeConstraintPolicy: "
        "SelfCertified forces it, at the risk of the operator's data.",
    ),
    ExtensionError.NO_BUNDLE: (
        "no catalog has its package in that version and channel",
        "Correct spec.source.catalog, or add a ClusterCatalog that has it.",
    ),
    ExtensionError.TIE: (
        "several catalogs of the same priority have its package",
        "Choose one with spec.source.catalog.selector, or give one a higher spec.priority.",
    ),
    ExtensionError.DEPENDENCY: ("its bundle depends on other operators", _OTHER_BUNDLE),
    ExtensionError.UNSUPPORTED: ("this OLM v1 does not support its bundle", _OTHER_BUNDLE),
    ExtensionError.BAD_REFERENCE: (
        "the catalog gives a malformed image for its bundle",
        "Fix the catalog, or choose another version.",
    ),
    ExtensionError.PULL: (
        "operator-controller cannot pull its bundle",
        "Give operator-controller itself the credentials, CA and network for that registry.",
    ),
    ExtensionError.NO_ACCOUNT: (
        "its service account does not exist",
        "Create the account that spec.serviceAccount names, in spec.namespace.",
    ),
    ExtensionError.NO_NAMESPACE: (
        "its namespace does not exist",
        "Create the namespace. OLM does not create it.",
    ),
    ExtensionError.TAKEN: (
        "one of its objects belongs to another install",
        "Remove the other install. Back up first: deleting a CRD deletes all its objects.",
    ),
    ExtensionError.UNSAFE_CRD: (
        "its new CRD fails the safety check",
        "Choose another version. Setting spec.install.preflight.crdUpgradeSafety.enforcement to "
        "None skips the check, and can make stored objects unreadable.",
    ),
    ExtensionError.NO_ROLE: (
        "a binding of the account that installs it names a role that does not exist",
        "Create {role} with the rights to install the bundle, or correct the binding's roleRef.",
    ),
    ExtensionError.FORBIDDEN: (
        "the account that installs it lacks a permission",
        "Grant {account} the permissions that the error names, and all those in the operator's "
        "own roles.",
    ),
    ExtensionError.REFUSED: ("the API server refuses one of its objects", "{advice}"),
    ExtensionError.IMMUTABLE_FIELD: (
        "the new version changes a field that cannot be changed",
        "If the object that is named is a Deployment or a binding, delete it, and OLM recreates "
        "it. Otherwise choose another version.",
    ),
    ExtensionError.NO_API: (
        "its bundle uses an API that this cluster does not serve",
        "Install what provides that API, or choose a version that does not need it.",
    ),
    ExtensionError.CONFIGURATION: ("its configuration is invalid", "Fix spec.config."),
}
_UNKNOWN = (
    "opmedic does not know this error",
    "Start from the message of its Progressing condition.",
)
# These pass when a catalog starts, or when the rest of one `kubectl apply` arrives.
_MAY_PASS = (
    ExtensionError.CATALOG,
    ExtensionError.NO_BUNDLE,
    ExtensionError.PULL,
    ExtensionError.NO_ACCOUNT,
    ExtensionError.NO_NAMESPACE,
    ExtensionError.NO_ROLE,
    ExtensionError.FORBIDDEN,
    ExtensionError.REFUSED,
    ExtensionError.NO_API,
)


@dataclass(frozen=True)
class ExtensionFacts(Facts):
    package: str
    installed_version: str
    is_terminal: bool  # OLM tries no more until the spec changes


@operator_rule(EXPLAIN_OPERATOR, Stage.RESOLUTION, only=OlmV1, lists=(CLUSTER_CATALOG,))
def stuck_extension(operator: OlmV1, context: Context) -> Iterator[Said]:
    extension, progress = operator.root, operator.root.progress
    if extension.is_failing:
        yield _failure(operator, extension)
    elif not extension.is_unseen and (not operator.is_installed or progress.reason == "RollingOut"):
        since = [extension.created, extension.edited, progress.since]
        yield operator.for_a_while("it is being installed", DEADLINE, *since)
    if operator.is_installed and not operator.workloads:
        since = [extension.created, extension.condition("Installed").since]
        is_seen = operator.view.covers(DEPLOYMENT, operator.namespace)
        lacking = operator.for_a_while("it has no Deployment", START, *since)
        yield lacking if is_seen else unchecked(DEPLOYMENT)


def _failure(operator: OlmV1, extension: Extension) -> Said:
    installed, progress = extension.condition("Installed"), extension.progress
    quote = shortened(progress.message)
    if installed.status == "Unknown" and installed.message not in quote:
        quote += f"; {installed.cause()}"
    error = olm_v1_messages.extension_error_in(quote)
    may_pass = not extension.is_terminal and (not error or error in _MAY_PASS)
    if may_pass and not operator.has_failed_for_long:
        return progressing(progress.reason)
    says = with_recognised(f"package {extension.package}: {progress.reason}", quote)
    why, remedy = _WORDS[error] if error else _UNKNOWN
    remedy = remedy.format(
        role=olm_v1_messages.missing_role(quote) or "that role",
        account=_installer(extension, quote),
        advice=refusal_in(quote).advice,
    )
    if error in (ExtensionError.NO_BUNDLE, ExtensionError.NO_UPGRADE_EDGE):
        says = "; ".join([says, *_catalogs_left_out(operator, extension)])
    retry = "when the spec changes" if extension.is_terminal else "within about 17 minutes"
    what = f"stays at {extension.version}" if extension.version else "does not install"
    return Finding(
        extension,
        problem=f"The extension {what}: {why}.",
        evidence=says,
        remedy=f"{remedy} OLM tries again {retry}. {_NEVER_RECREATE}",
        code=error.name.lower().replace("_", "-") if error else "unknown-error",
        facts=ExtensionFacts(extension.package, extension.version, extension.is_terminal),
        quote=quote,
        grace=Grace.BEFORE_REPORT if may_pass else Grace.NONE,  # nothing dates the failure
    )


def _installer(extension: Extension, message: str) -> str:
    """Only the message tells whether this OLM still uses the extension's account."""
    user = olm_v1_messages.refused_user(message)
    own = f"system:serviceaccount:{extension.install_namespace}:{extension.service_account}"
    if user and user != own and "operator-controller" in user:
        return f"OLM's own account {user} (from 1.11 it ignores spec.serviceAccount)"
    return user or "the account in spec.serviceAccount"


def _catalogs_left_out(operator: OlmV1, extension: Extension) -> Iterator[str]:
    selector = extension.catalog_selector
    for catalog in operator.view.list(CLUSTER_CATALOG):
        if not selector.selects(catalog.labels):
            yield f"its selector {selector.describe()} leaves out ClusterCatalog {catalog.name}"
        elif catalog.is_switched_off:
            yield f"ClusterCatalog {catalog.name} has availabilityMode Unavailable"
