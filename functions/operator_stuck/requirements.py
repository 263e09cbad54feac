"""Why an entry of a CSV's requirementStatus is not met, and what to do about it."""

from functions.core.operators.olm_csv_messages import Shortfall, shortfall_in
from functions.core.operators.recognised import with_recognised
from functions.core.resources.csvs import Csv, CsvRequirement
from functions.operator_stuck.csv_failures import CsvCause

_LACKS = "The cluster lacks something that this operator requires."
_REINSTALL = "reinstall the operator by deleting its Subscription and CSVs, but not its CRDs"
UNLISTED = CsvCause(
    "requirement-unknown",
    _LACKS,
    "The CSV does not say what is missing. Read the logs of olm-operator.",
)
# By code: the problem, and the remedy.
_WORDS = {
    "invalid-min-kube-version": (
        "OLM cannot parse spec.minKubeVersion of this CSV.",
        "Write spec.minKubeVersion in the CSV with three numbers, such as 1.27.0, and ask the "
        "operator's authors to correct the bundle.",
    ),
    "cluster-version-unknown": (
        "OLM cannot read the cluster's version, to compare it with the CSV's minKubeVersion.",
        "Check what `kubectl version` reports for the server. If OLM cannot parse that, remove "
        "spec.minKubeVersion from the CSV.",
    ),
    "cluster-too-old": (
        "The cluster is older than the CSV's minKubeVersion.",
        "Upgrade Kubernetes, or install a version of the operator that supports this cluster.",
    ),
    "crd-version-not-served": (
        "A CRD does not serve the version that this operator requires.",
        "Move the operator that provides CRD {name} to a release that serves that version, or "
        "install a version of this one that fits the CRD.",
    ),
    "crd-not-established": (
        "A CRD that this operator requires is not Established.",
        "Read the conditions of CRD {name}; most often another CRD has one of its names.",
    ),
    "crd-not-updated": (
        "The plan has not updated a CRD for this version.",
        f"Read the InstallPlan's message, and fix what stopped it. If it is gone, {_REINSTALL}.",
    ),
    "own-crd-missing": (
        "One of this operator's own CRDs is missing, and only an InstallPlan creates it.",
        f"Apply CRD {{name}} from the operator's bundle, or {_REINSTALL}.",
    ),
    "requirement-missing": (_LACKS, "Install the operator that provides CRD {name}, or the CRD."),
    "account-of-another-csv": (
        "The operator's service account is still owned by another CSV.",
        "Add {csv} to the ownerReferences of ServiceAccount {name}. Do not just delete the other "
        "CSV: Kubernetes would delete the account with it.",
    ),
    "account-missing": (
        "The operator's service account is missing, and only an InstallPlan creates it.",
        f"Create ServiceAccount {{name}} and any roles that went with it, or {_REINSTALL}.",
    ),
    "account-lacks-rights": (
        "The operator's service account lacks rights that its CSV asks for.",
        "Bind ServiceAccount {name} to a role with the rules that status.requirementStatus lists "
        f"as NotSatisfied, or {_REINSTALL}. Only an InstallPlan creates its roles.",
    ),
    "api-service-missing": (
        _LACKS,
        "Install what serves APIService {name}, or bring back its pods if it is installed.",
    ),
    "api-removed": (
        "This operator requires a beta API that Kubernetes has removed, or has turned off.",
        "Install a version of the operator that does not need {kind}.",
    ),
    "api-not-served": (
        "This operator requires an API that the cluster does not serve.",
        "Install what provides {kind} in {name}, or a version of the operator that is built for "
        "this cluster.",
    ),
}
_CODES = {
    Shortfall.BAD_MIN_VERSION: "invalid-min-kube-version",
    Shortfall.NO_SERVER_VERSION: "cluster-version-unknown",
    Shortfall.VERSION_NOT_SERVED: "crd-version-not-served",
    Shortfall.NOT_ESTABLISHED: "crd-not-established",
    Shortfall.CRD_OF_ANOTHER: "crd-not-updated",
    Shortfall.ACCOUNT_OF_ANOTHER: "account-of-another-csv",
}
# Groups of the API server itself that have had beta versions. Others in k8s.io come from add-ons.
_BUILT_IN = {
    f"{name}.k8s.io"
    for name in """admissionregistration apiextensions apiregistration authentication authorization
    certificates coordination discovery events flowcontrol.apiserver networking node
    rbac.authorization resource scheduling storage""".split()  # noqa: SIM905
}


def cause_of(requirement: CsvRequirement, csv: Csv) -> CsvCause:
    code = _code_of(requirement, csv)
    problem, remedy = _WORDS[code]
    remedy = remedy.format(name=requirement.name, kind=requirement.kind, csv=csv.name)
    says = with_recognised(requirement.describe(), requirement.details)
    return CsvCause(code, problem, remedy, says)


def _code_of(requirement: CsvRequirement, csv: Csv) -> str:
    if shortfall := shortfall_in(requirement.message):
        return _CODES[shortfall]
    match requirement.kind:
        case "ClusterServiceVersion":
            return "cluster-too-old"
        case "CustomResourceDefinition":
            is_own = any(each.name == requirement.name for each in csv.owned_crds)
            return "own-crd-missing" if is_own else "requirement-missing"
        case "ServiceAccount":
            is_absent = requirement.status == "NotPresent"
            return "account-missing" if is_absent else "account-lacks-rights"
        case "APIService":
            return "api-service-missing"
    is_built_in = "." not in requirement.group or requirement.group in _BUILT_IN
    is_early = "beta" in requirement.version or "alpha" in requirement.version
    return "api-removed" if is_built_in and is_early else "api-not-served"
