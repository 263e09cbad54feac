import pytest

from tests.operator_stuck import world as w
from tests.support.fixes import fix_of, fix_table

TO = 'patch OperatorGroup group: spec.targetNamespaces: ["shop"] -> '
ASKED = ("needs targets", TO + '["<targets>"]')
INSTALLING = {"status": {"phase": "Installing"}}
SELECTS_NOTHING = {
    "spec": {"targetNamespaces": None, "selector": {"matchLabels": {"team": "x"}}},
    "status": {"namespaces": None},
}


def supporting(*modes):
    return {"spec": {"installModes": [{"type": each, "supported": True} for each in modes]}}


def misfit(*modes, more=()):
    return w.running(*more, csv=supporting(*modes) | w.phase("Failed", "UnsupportedOperatorGroup"))


def rivalry(*theirs):
    provides = {"annotations": {"olm.providedAPIs": "Db.v1.x.io"}}
    rival = w.obj("OperatorGroup", "rival", "far", metadata=provides, status={"namespaces": theirs})
    modes = supporting("OwnNamespace", "SingleNamespace", "AllNamespaces")
    return w.running(rival, csv=modes | w.phase("Failed", "InterOperatorGroupOwnerConflict"))


def two(target="shop", **spec):
    return w.fresh(w.obj("OperatorGroup", "extra", spec=spec, status={"namespaces": [target]}))


@pytest.mark.parametrize(
    ("targets", "spec"), [("all", {}), ("a, b,a", {"targetNamespaces": ["a", "b"]})]
)
def test_a_new_group_has_the_chosen_targets(targets, spec):
    (step,) = fix_of(w.fresh(group=None), targets=targets).steps
    assert [(each["kind"], each["spec"]) for each in step.manifests] == [("OperatorGroup", spec)]


@pytest.mark.parametrize("targets", ["", "a,", "a b", "all,shop", "../x"])
def test_bad_targets_are_asked_for_again(targets):
    assert [each.key for each in fix_of(w.fresh(group=None), targets=targets).needs] == ["targets"]


test_several = fix_table(
    {
        "which stays is asked": (two(), {}, "needs keep (extra, group)", "by-hand"),
        "the other goes": (two(), {"keep": "extra"}, "delete OperatorGroup group"),
        "with other targets": (two(""), {"keep": "extra"}, "delete OperatorGroup group (loses)"),
        "one that limits OLM's rights": (
            two(serviceAccountName="scoped"),
            {"keep": "group"},
            "delete OperatorGroup extra (loses)",
        ),
    }
)

test_targets = fix_table(
    {
        "only all will do": (misfit("AllNamespaces"), {"targets": "all"}, TO + "(unset)"),
        "even that is asked": (misfit("AllNamespaces"), {}, "needs targets (all)", ASKED[1]),
        "a mode that it has": (misfit("SingleNamespace"), {"targets": "a"}, TO + '["a"]'),
        "a mode that it lacks": (misfit("SingleNamespace"), {"targets": "a,b"}, *ASKED),
        "a neighbour would break": (misfit("AllNamespaces", more=[w.csv("web.v1")]), {}),
        "away from a rival": (rivalry("a"), {"targets": "b"}, TO + '["b"]'),
        "onto a rival's target": (rivalry("a"), {"targets": "a"}, *ASKED),
        "onto all, beside a rival": (rivalry("a"), {"targets": "all"}, *ASKED),
        "a rival that is everywhere": (rivalry(""), {"targets": "b"}),
        "a selector that selects nothing": (
            w.planned(INSTALLING, group=SELECTS_NOTHING),
            {"targets": "all"},
            'patch OperatorGroup group: spec.selector: {"matchLabels": {"team": "x"}} -> (unset)',
            "wait OperatorGroup group",
            "patch InstallPlan plan: metadata.annotations.opmedic/nudge: (unset) -> 1",
        ),
    }
)


def test_a_duration_must_be_one_that_olm_reads():
    key = "operatorframework.io/bundle-unpack-timeout"
    objects = w.fresh(group={"metadata": {"annotations": {key: "10"}}})
    assert fix_of(objects, duration="1d").needs
    assert [each.new for each in fix_of(objects, duration="24h").steps[0].changes] == ["24h"]


def test_a_missing_account_is_only_printed():
    lacks = w.shows(w.condition("OperatorGroupServiceAccount"))
    fix = fix_of(w.planned(INSTALLING, group={"spec": {"serviceAccountName": "scoped"}} | lacks))
    assert fix.only_printed
    assert fix.steps[0].manifests[0]["metadata"] == {"name": "scoped", "namespace": "shop"}
