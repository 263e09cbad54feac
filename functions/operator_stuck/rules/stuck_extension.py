from collections.abc import Iterator

from functions.core.model.findings import Finding, Grace
from functions.core.model.operators import State
from functions.core.model.rule import Scan, rule
from functions.core.operators import olm_v1_messages
from functions.core.operators.olm_v1_messages import ExtensionError
from functions.core.resources.extensions import CLUSTER_CATALOG, EXTENSION, Extension
from functions.operator_stuck import state
from functions.operator_stuck.checks import GETS, LISTS, operator_check
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.install import Install

_NEVER_RECREATE = (
    "Do not delete the extension to start again: that deletes its CRDs and their objects."
)
_OTHER_BUNDLE = "Choose another version, or install it with classic OLM."
_WORDS = {
    ExtensionError.CATALOG: (
        "a catalog that its selector takes in cannot be read",
        "Mend that ClusterCatalog, or leave it out with spec.source.catalog.selector.",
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
        "Mend the catalog, or choose another version.",
    ),
    ExtensionError.PULL: (
        "operator-controller cannot pull its bundle",
        "Give operator-controller itself the credentials, CA and network for that registry.",
    ),
    ExtensionError.NO_ACCOUNT: (
        "its service account does not exist",
        "Make the account that spec.serviceAccount names, in spec.namespace.",
    ),
    ExtensionError.NO_NAMESPACE: ("its namespace does not exist", "Make it: OLM does not."),
    ExtensionError.TAKEN: (
        "one of its objects belongs to another install",
        "Remove the other install. Back up first: deleting a CRD deletes all its objects.",
    ),
    ExtensionError.UNSAFE_CRD: (
        "its new CRD fails the safety check",
        "Choose another version. Setting spec.install.preflight.crdUpgradeSafety.enforcement to "
        "None skips the check, and can make stored objects unreadable.",
    ),
    ExtensionError.FORBIDDEN: (
        "the install is forbidden",
        "Grant its service account what is named, or mend what admission refuses.",
    ),
    ExtensionError.CONFIGURATION: ("its configuration is invalid", "Mend spec.config."),
}
# These pass when a catalog starts, or when the rest of one `kubectl apply` arrives.
_MAY_PASS = (
    *(ExtensionError.CATALOG, ExtensionError.NO_BUNDLE, ExtensionError.PULL),
    *(ExtensionError.NO_ACCOUNT, ExtensionError.NO_NAMESPACE, ExtensionError.FORBIDDEN),
)


@rule(
    EXPLAIN_OPERATOR,
    Scan(EXTENSION, is_optional=True),
    gets=GETS,
    lists=(*LISTS, CLUSTER_CATALOG),
    explains=("unexplained-operator",),
)
@operator_check
def stuck_extension(install: Install) -> Iterator[Finding]:
    extension = install.extension
    if not extension or not extension.is_failing or extension.is_being_deleted:
        return
    installed = extension.condition("Installed")
    says = extension.progress.cause()
    if installed.status == "Unknown" and installed.message not in says:
        says += f"; {installed.cause()}"
    error = olm_v1_messages.extension_error_in(says)
    may_pass = not extension.is_terminal and (not error or error in _MAY_PASS)
    if may_pass and state.judge(install)[0] != State.STUCK:
        return
    why, remedy = _WORDS[error] if error else ("OLM fails", "Mend what the message names.")
    if error in (ExtensionError.NO_BUNDLE, ExtensionError.NO_UPGRADE_EDGE):
        says = "; ".join([says, *_catalogs_left_out(install, extension)])
    retry = "when the spec changes" if extension.is_terminal else "within about 17 minutes"
    what = f"stays at {extension.version}" if extension.version else "does not install"
    yield Finding(
        extension,
        problem=f"The extension {what}: {why}.",
        evidence=says,
        remedy=f"{remedy} OLM tries again {retry}. {_NEVER_RECREATE}",
        grace=Grace.BEFORE_REPORT if may_pass else Grace.NONE,  # nothing dates the failure
    )


def _catalogs_left_out(install: Install, extension: Extension) -> Iterator[str]:
    selector = extension.catalog_selector
    for catalog in install.view.list(CLUSTER_CATALOG):
        if not selector.selects(catalog.labels):
            yield f"its selector {selector.describe()} leaves out ClusterCatalog {catalog.name}"
        elif catalog.is_switched_off:
            yield f"ClusterCatalog {catalog.name} has availabilityMode Unavailable"
