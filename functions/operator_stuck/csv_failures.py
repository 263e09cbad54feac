"""Why OLM has failed a CSV, and what to do about it."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile

from functions.core.operators import cluster_messages, olm_csv_messages
from functions.core.operators.allowances import MOMENT, has_lasted
from functions.core.operators.recognised import reason_of
from functions.core.operators.refusals import refusal_in
from functions.core.resources.csvs import Csv, Transition

BAD_BUNDLE = ("InvalidInstallModes", "InvalidInstallStrategy", "InvalidWebhookDescription")
_OF_ITS_API = ("APIServiceResourceIssue", "APIServiceInstallFailed")
_UNWRITTEN = ("InstallComponentFailed", "InstallComponentFailedNoRetry")
_KNOWN = (*BAD_BUNDLE, *_OF_ITS_API, *_UNWRITTEN, "OwnerConflict")
# The steps from one failure to the next.
_BETWEEN = (
    "NeedsReinstall",
    "APIServiceResourcesNeedReinstall",
    "AllRequirementsMet",
    "RequirementsUnknown",
)
_AUTH_READER = "extension-apiserver-authentication-reader"
_BY_ITSELF = "OLM then continues by itself."
_CANNOT_WRITE = "OLM cannot write the operator's Deployment, certificate or webhook."
_UNKNOWN = "opmedic does not know this error. Start from the CSV's message and olm-operator's logs."


@dataclass(frozen=True)
class CsvCause:
    code: str
    problem: str
    remedy: str
    says: str = ""


def standing_failure(csv: Csv, fall: Transition | None, now: datetime) -> Transition | None:
    """Some failures go round through Pending and Installing, so this looks back too."""
    steps = [csv.status, *(reversed(csv.history[-3:]) if csv.status.reason in _BETWEEN else ())]
    since = takewhile(lambda each: each.phase != "Succeeded", reversed(csv.history))
    failed = [each for each in since if each.phase == "Failed"][:2]
    if failed[1:] and failed[0].reason == failed[1].reason:
        steps += [] if has_lasted(MOMENT, now, failed[0].time) else failed
    return next((each for each in (*steps, fall) if each and each.reason in _KNOWN), None)


def cause_of(failure: Transition) -> CsvCause:
    cause = _cause_of(failure.reason, failure.message)
    return replace(cause, says="; ".join(filter(None, [reason_of(failure), cause.says])))


def _cause_of(reason: str, message: str) -> CsvCause:
    if reason in BAD_BUNDLE:
        return CsvCause(
            "invalid-bundle",
            "The operator's bundle is invalid.",
            "Install another version, and send the CSV's message to the operator's authors.",
        )
    if reason == "OwnerConflict":
        return CsvCause(
            "api-owned-twice",
            "Another CSV owns one of this operator's APIs.",
            "Keep one of the two, and delete the other's Subscription and CSV. Keep the CRDs, "
            f"since deleting one deletes its objects. {_BY_ITSELF}",
        )
    if cluster_messages.tells_of_an_immutable_field(message):
        return CsvCause(
            "immutable-field",
            _CANNOT_WRITE,
            "The new version changes a field that cannot be changed. Delete the old Deployment; "
            "OLM recreates it, and the operator is down meanwhile.",
        )
    return _of_its_api(reason, message) or _unwritten(reason, message)


def _of_its_api(reason: str, message: str) -> CsvCause | None:
    missing = olm_csv_messages.missing_part(message)
    if missing == ("role", _AUTH_READER):
        return CsvCause(
            "no-auth-reader-role",
            "OLM reinstalls this operator again and again, since a Role of Kubernetes is missing.",
            "The API server creates that Role only while RBAC is on, so add RBAC to its "
            f"--authorization-mode, or create the Role yourself. {_BY_ITSELF}",
            f"kube-system has no Role {_AUTH_READER}",
        )
    if olm_csv_messages.tells_of_an_expired_certificate(message):
        return CsvCause(
            "certificate-not-valid",
            "The certificate that OLM created for the operator's API is not valid now.",
            "Check the nodes' clocks. Then delete the Secret of its Service, whose name ends in "
            "-service-cert; OLM creates a new one.",
        )
    if olm_csv_messages.tells_of_a_replaced_certificate(message):
        return CsvCause(
            "certificate-replaced",
            "Something replaces the certificate that OLM created for the operator's API.",
            "Stop anything else that writes its Secret or Deployment, such as a second "
            f"olm-operator, a GitOps tool or a certificate injector. {_BY_ITSELF}",
        )
    if olm_csv_messages.tells_of_another_owner(message):
        return CsvCause(
            "api-service-taken",
            "The operator's APIService or Service belongs to another install.",
            f"Uninstall the other one, or delete the APIService if that one is gone. {_BY_ITSELF}",
        )
    if missing and reason in _OF_ITS_API:
        return CsvCause(
            "api-part-missing",
            "OLM does not find a part of the operator's own API.",
            "If it does not exist, create it, or stop whatever deletes it. If it exists, label it "
            f"olm.managed=true: OLM only sees objects with that label. {_BY_ITSELF}",
            f"OLM finds no {' '.join(missing)}",
        )
    return None


def _unwritten(reason: str, message: str) -> CsvCause:
    refusal = refusal_in(message)
    if reason == "InstallComponentFailedNoRetry":
        retry = "OLM tries again only once RBAC or the OperatorGroup's service account changes."
        return CsvCause("forbidden", _CANNOT_WRITE, f"{refusal.advice} {retry}")
    if refusal.code != "refused" or cluster_messages.tells_of_a_refusal(message):
        return CsvCause("not-written", _CANNOT_WRITE, f"{refusal.advice} {_BY_ITSELF}")
    if reason in _OF_ITS_API:
        return CsvCause("api-not-set-up", "OLM cannot set up the operator's own API.", _UNKNOWN)
    return CsvCause("not-written", _CANNOT_WRITE, _UNKNOWN)
