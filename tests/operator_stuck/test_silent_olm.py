"""Faults that OLM reports nowhere on the Subscription, and their healthy look-alikes."""

import pytest

from functions.core.engine.survey import survey
from functions.core.kube.api import Api
from functions.core.kube.cluster import Cluster
from functions.core.model.errors import Unavailable
from functions.core.model.view import MemoryView
from functions.core.resources.packages import PACKAGE_MANIFEST
from tests.operator_stuck import world as w
from tests.operator_stuck.world import NEW, ago, born, condition, obj, on, phase, running, shows
from tests.support.table import ALL_RULES, KINDS, NOW, findings
from tests.support.views import Refusing

NO_STATUS = {"status": None}
NOT_RECONCILED = shows(condition("InstallPlanPending", "InstallPlanNotYetReconciled"))
BLANK = on("blocked-install-plan", "plan")
TWIN = obj("InstallPlan", "twin", created=NEW, spec={"clusterServiceVersionNames": ["db.v1"]})

test_a_plan_with_no_status = w.table(
    {
        "for an install": (w.planned(NO_STATUS), BLANK),
        "with an empty status": (w.planned({"status": {"phase": "", "catalogSources": []}}), BLANK),
        "for an upgrade": (
            running(
                sub={"status": {"state": "UpgradePending", "currentCSV": "db.v2"}},
                plan=NO_STATUS | {"spec": {"clusterServiceVersionNames": ["db.v2"]}},
            ),
            BLANK,
        ),
        "just made": (w.planned(NO_STATUS | born(NEW)),),
        "restored beside its CSV": (running(plan=NO_STATUS, sub=NOT_RECONCILED),),
        "its twin is at work": (w.planned(NO_STATUS | born(ago(3)), TWIN | phase("Installing")),),
    }
)


def generated_by(plan, **status):
    return {"metadata": {"annotations": {"olm.generated-by": plan}}, "status": status}


STALE = on("stale-generated-by", "db")

test_a_dependency_that_names_its_plan = w.table(
    {
        "the plan is gone": (running(sub=generated_by("old", installPlanRef=None)), STALE),
        "it blocks a neighbour": (
            running(
                w.subscription("web", status=dict.fromkeys(w.installed())),
                sub=generated_by("old", installPlanRef=None),
            ),
            STALE,
        ),
        "its status names a plan": (running(sub=generated_by("old")),),
        "its status names one in the old field": (
            running(sub=generated_by("old", installPlanRef=None, installplan={"name": "plan"})),
        ),
        "the plan exists": (running(sub=generated_by("plan", installPlanRef=None)),),
        "just made": (w.fresh(sub=w.merged(generated_by("old"), born(NEW))),),
    }
)


def channel(name, *versions, skips=""):
    """The head first. The installed db.v1 is 1.0.0."""
    names = [f"db.v{each.removesuffix('.0.0')}" for each in versions]
    head = {"version": versions[0], "annotations": {"olm.skipRange": skips}}
    entries = [{"name": each} for each in names]
    return {"name": name, "currentCSV": names[0], "currentCSVDesc": head, "entries": entries}


def offering(*channels, catalog_name="main", **patches):
    status = {"catalogSource": catalog_name, "catalogSourceNamespace": "olm"}
    status |= {"defaultChannel": "new", "channels": list(channels)}
    package = obj("PackageManifest", "db", "olm", status=status)
    return running(package, **{"sub": {"spec": {"channel": "new"}}} | patches)


AHEAD = channel("new", "3.0.0", "2.5.0")
DEAD_END = on("dead-end-channel", "db", True)
RECONNECTED = {"status": {"connectionState": {"lastConnect": ago(5)}}}

test_a_channel_without_the_installed_version = w.table(
    {
        "switched": (offering(AHEAD, channel("old", "1.0.0")), DEAD_END),
        "pruned, and the default": (offering(AHEAD, sub={"spec": {"channel": None}}), DEAD_END),
        "its skipRange starts too late": (
            offering(channel("new", "3.0.0", skips=">=2.0.0 <3.0.0 || 0.9.0")),
            DEAD_END,
        ),
        "an old OLM, switched": (
            offering(AHEAD | {"entries": []}, channel("old", "1.0.0")),
            DEAD_END,
        ),
        "an old OLM, and nothing to go by": (offering(AHEAD | {"entries": []}),),
        "at the head": (offering(channel("new", "1.0.0", "0.9.0")),),
        "held back inside the channel": (offering(channel("new", "2.0.0", "1.0.0")),),
        "in the skipRange": (offering(channel("new", "3.0.0", skips=">=0.5.0 <3.0.0")),),
        "a range with a wildcard": (offering(channel("new", "3.0.0", skips=">=1.x <3.0.0")),),
        "ahead of the channel": (offering(channel("new", "0.9.0")),),
        "another catalog's package": (offering(AHEAD, catalog_name="other"),),
        "the catalog has just been updated": (offering(AHEAD, catalog=RECONNECTED),),
    }
)


@pytest.mark.parametrize("code", [403, 500, 503])
def test_packages_that_cannot_be_listed_are_not_checked(code):
    cluster = Cluster(
        Api(Refusing(offering(AHEAD), "packagemanifests", code)), ALL_RULES.listed_kinds
    )
    found, gaps = survey(cluster, ALL_RULES, NOW)
    assert not found
    assert not gaps.errors
    assert "PackageManifests" in [gap.what for gap in gaps]


def test_a_dead_end_names_the_channel_that_leads_on():
    (finding,) = findings(offering(AHEAD, channel("bridge", "2.5.0", "1.0.0")), ALL_RULES)
    assert finding.facts.channels == ("bridge",)
    assert "spec.channel to bridge" in finding.remedy


def test_a_package_server_that_is_down_stops_no_diagnosis():
    class NoPackages(MemoryView):
        def list(self, kind, namespace="", label=""):
            if kind == PACKAGE_MANIFEST:
                raise Unavailable("503")
            return super().list(kind, namespace, label)

    view = NoPackages(KINDS[each["kind"]].parse(each) for each in offering(AHEAD))
    (sub,) = view.list(KINDS["Subscription"])
    assert ALL_RULES.state_of(sub, view, NOW).state == "healthy"


LIMITED = {
    "metadata": {"annotations": {"operatorframework.io/properties": "olm.maxOpenShiftVersion"}}
}
TOO_LOW = "blocking: shop/db.v1 is incompatible with OpenShift minor versions greater than 4.16"
BLOCKS = on("blocked-cluster-upgrade", "db.v1")


def cluster(message=TOO_LOW, refusal=("ReleaseAccepted", "False"), **update):
    said = [condition(refusal[0], message=message, status=refusal[1])]
    said += [condition("Upgradeable", message=message, status="False")]
    status = shows(*said, desired={"version": "4.16.2", "image": "x.io/16"})
    spec = {"desiredUpdate": update or {"version": "4.17.1"}}
    return obj("ClusterVersion", "version", spec=spec, **status)


def limited(*args, **update):
    return running(cluster(*args, **update), csv=LIMITED)


test_a_limit_on_the_cluster_version = w.table(
    {
        "refused": (limited(), BLOCKS),
        "in newer words": (
            limited("upgrades:\n- maximum supported OCP version for shop/db.v1 is 4.16"),
            BLOCKS,
        ),
        "an invalid limit": (limited("- shop/db.v1 has invalid olm.maxOpenShiftVersion"), BLOCKS),
        "before 4.11": (limited(TOO_LOW, ("Failing", "True")), BLOCKS),
        "asked for by image": (limited(image="x.io/17"), BLOCKS),
        "only a notice": (limited(TOO_LOW, ("ReleaseAccepted", "True"), version="4.16.2"),),
        "a patch release": (limited(TOO_LOW, ("ReleaseAccepted", "True"), version="4.16.3"),),
        "the request was withdrawn": (limited(version="4.16.2"),),
        "forced": (limited(version="4.17.1", force=True),),
        "another version is named": (limited(TOO_LOW.replace("db.v1", "db.v1.1")),),
        "another namespace is named": (limited(TOO_LOW.replace("shop", "work-shop")),),
    }
)


@pytest.mark.parametrize(("name", "rules"), [("db", ["blocked-cluster-upgrade"]), ("db2", [])])
def test_an_extension_blocks_the_cluster_upgrade_that_names_it(name, rules):
    objects = w.changed(w.extension(), cluster(f'bundle "db.v1" for ClusterExtension "{name}"'))
    assert [each.rule for each in findings(objects, ALL_RULES)] == rules


NO_ROLE = 'role.rbac.authorization.k8s.io "extension-apiserver-authentication-reader" not found'
API_ISSUE = "APIServiceResourceIssue"
ROUND = [
    ("Pending", "APIServiceResourcesNeedReinstall"),
    ("InstallReady", "AllRequirementsMet"),
    ("Installing", "InstallSucceeded"),
    ("Installing", "InstallWaiting"),
    ("Succeeded", "InstallSucceeded"),
]


def going_round(reason, message, stop=5, period=0.2, last=0.1, rest=ROUND, steps=20):
    """Its history ends at step `stop` of a round, `last` minutes ago."""
    one = [("Failed", reason, message), *((*each, "") for each in rest)]
    history = [
        {"phase": p, "reason": r, "message": m, "lastTransitionTime": ago(last + n * period)}
        for n in range(5, -1, -1)
        for p, r, m in (one if n else one[: stop + 1])
    ][-steps:]
    return running(csv={"status": history[-1] | {"conditions": history}})


UNMET = on("unmet-requirement", "db.v1")

test_a_csv_that_goes_round = w.table(
    {
        **{f"seen at step {n}": (going_round(API_ISSUE, NO_ROLE, n), UNMET) for n in range(6)},
        "two rounds fill its history": (going_round(API_ISSUE, NO_ROLE, steps=15), UNMET),
        "once for each resync": (going_round(API_ISSUE, NO_ROLE, period=5, last=4), UNMET),
        "it never reaches Succeeded": (
            going_round("InstallComponentFailed", "is forbidden", 3, rest=ROUND[:3]),
            UNMET,
        ),
        "its Deployment is changed": (
            going_round("ComponentUnhealthy", "installing: deployment changed"),
            on("flapping-csv", "db.v1"),
        ),
        "it has come to rest": (going_round(API_ISSUE, NO_ROLE, last=10),),
        "it falls once a day": (going_round(API_ISSUE, NO_ROLE, period=1440, last=6),),
    }
)
