"""What OLM's messages on Subscriptions and plans mean. No other module reads their wording."""

import enum
import re
from dataclasses import dataclass

from functions.core.model.objects import Condition


def tells_of_unpacking(condition: Condition) -> bool:
    """Of a plan's failure, or a Subscription's copy of it, before OLM 0.25."""
    return "bundle unpacking failed" in condition.message.lower()


def tells_of_a_failed_job(condition: Condition) -> bool:
    """BundleUnpackFailed has two more reasons: a bad bundle, and a plan that was not written."""
    return condition.status == "True" and condition.reason in ("BundleUnpackFailed", "")


class Clash(enum.Enum):
    """Why constraints are not satisfiable."""

    NO_CATALOG = enum.auto()
    NO_PACKAGE = enum.auto()
    NO_CHANNEL = enum.auto()
    NO_STARTING_CSV = enum.auto()
    NO_CANDIDATE = enum.auto()
    DEPRECATED = enum.auto()
    DEPENDENCY = enum.auto()
    UNCLAIMED_CSV = enum.auto()
    ONE_API = enum.auto()
    ONE_PACKAGE = enum.auto()
    OTHER = enum.auto()


_NAME = r"[^\s,]+"
# The first that matches counts. Its group is what the clash is about.
_CLASHES = {
    Clash.NO_CATALOG: rf"no operators found from catalog ({_NAME} in namespace {_NAME})",
    Clash.NO_PACKAGE: rf"no operators found in package ({_NAME})",
    Clash.NO_CHANNEL: rf"no operators found in channel ({_NAME})",
    Clash.NO_STARTING_CSV: rf"no operators found with name ({_NAME})",
    Clash.NO_CANDIDATE: r"no operators found matching the criteria()",
    Clash.DEPRECATED: rf"bundle ({_NAME}) is deprecated",
    Clash.DEPENDENCY: r"(bundle \S+ requires an operator .*?)"
    r"(?=, (?:subscription|bundle|clusterserviceversion) |, [^\s,/]*/[^\s,/]*/|$)",
    Clash.ONE_API: r" provide (\S+ \([^)]*\))",
    Clash.UNCLAIMED_CSV: rf"clusterserviceversion ({_NAME}) exists and is not referenced",
    Clash.ONE_PACKAGE: rf"originate from package ({_NAME})",
}
_INVOLVED = (
    rf"subscription ({_NAME}) (?:exists|requires)|referenced by subscription ({_NAME})"
    r"|(?:: |, )([^\s,/]+) is mandatory"  # an old OLM's way to name a Subscription
)


@dataclass(frozen=True)
class Unsatisfiable:
    clash: Clash
    about: str
    subscriptions: tuple[str, ...]  # those involved; all others are only blocked
    installed_csvs: tuple[str, ...]
    unclaimed_csvs: tuple[str, ...]

    @property
    def needy_bundle(self) -> str:
        return self.about.split()[1] if self.clash == Clash.DEPENDENCY else ""


def conflict_in(condition: Condition) -> Unsatisfiable | None:
    """Of a ResolutionFailed condition. Its clauses come in no fixed order."""
    message = condition.message
    if condition.reason != "ConstraintsNotSatisfiable" and "not satisfiable" not in message:
        return None
    matches = ((clash, re.search(form, message)) for clash, form in _CLASHES.items())
    clash, about = next(((c, found[1]) for c, found in matches if found), (Clash.OTHER, ""))
    return Unsatisfiable(
        clash,
        about,
        tuple(sorted({"".join(names) for names in re.findall(_INVOLVED, message)})),
        tuple(sorted(set(re.findall(rf"@existing/[^/\s]*//({_NAME})", message)))),
        tuple(re.findall(_CLASHES[Clash.UNCLAIMED_CSV], message)),
    )


INSTALLED_CSVS = "@existing"  # OLM's name for them, where it names a catalog
_FAILING_CATALOG = (
    r"error using catalogsource (?P<namespace>[^\s/]+)/(?P<name>[^\s:]+)",  # from 0.29
    r"populate resolver cache from source (?P<name>[^\s/]+)/(?P<namespace>[^\s:]+)",  # from 0.22
    r"error using catalog (?P<name>\S+) \(in namespace (?P<namespace>[^\s)]+)\)",
)


def failing_catalogs(condition: Condition) -> list[tuple[str, str]]:
    """The namespace and name of each that a ResolutionFailed condition blames."""
    found = (each for form in _FAILING_CATALOG for each in re.finditer(form, condition.message))
    return list(dict.fromkeys((each["namespace"], each["name"]) for each in found))


def tells_of_unreadable_content(condition: Condition) -> bool:
    """The catalog answered, with an error. So a connection that is READY shows no cure."""
    codes = "Unknown|Internal|ResourceExhausted|Unimplemented|DataLoss"
    return bool(re.search(f"rpc error: code = (?:{codes})", condition.message))


def package_with_broken_graph(condition: Condition) -> str | None:
    """Empty if the message does not name it; None if it is about something else."""
    if not re.search("channel heads|a cycle exists|unique replacement chain", condition.message):
        return None
    found = re.search(r'of package "?([^\s",:]+)', condition.message)
    return found[1] if found else ""


def tells_of_a_race(condition: Condition) -> bool:
    """OLM lost against another writer, or against its own cache, and goes on by itself."""
    races = r'lister caches incoherent|the object has been modified|installplans\S* "\S+" not found'
    return bool(re.search(races, condition.message))


def missing_catalog(condition: Condition) -> tuple[str, str] | None:
    """The namespace and name in a CatalogSourcesUnhealthy condition."""
    found = re.search(r"targeted catalogsource (\S+)/(\S+) missing", condition.message)
    return (found[1], found[2]) if found and condition.status == "True" else None


def tells_of_a_bad_bundle(condition: Condition) -> bool:
    return condition.status == "True" and condition.reason == "ErrorPreventedUnpacking"


def tells_of_an_unwritten_plan(condition: Condition) -> bool:
    return condition.status == "True" and condition.reason == "EnsureInstallPlanFailed"


def tells_of_a_failed_pull(condition: Condition) -> bool:
    """Of BundleUnpacking, from 0.43."""
    return "bundle image pull failed" in condition.message.lower()


class PlanError(enum.Enum):
    """Each with its wording. The first that matches counts."""

    NO_GROUP = "no operator group found"
    SEVERAL_GROUPS = "more than one operator group"
    NO_ACCOUNT = "make sure the service account exists"
    CONVERSION_WEBHOOK = "conversion webhook"
    INVALID_OBJECT = "error validating existing CRs|too restrictive"
    STORED_VERSION = "risk of data loss"
    ABSENT_API = "api-server resource not found|could not find the requested resource"
    UNSUPPORTED_KIND = "contains invalid data"
    NO_RIGHTS = r'User "[^"]+" cannot|attempting to grant RBAC'
    REFUSED = "forbidden|denied the request"


def plan_error_in(message: str) -> PlanError | None:
    return next((each for each in PlanError if re.search(each.value, message)), None)
