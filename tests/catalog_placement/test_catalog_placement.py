"""The rule catalog-placement: a policy and objects in, the new grpcPodConfig out."""

from dataclasses import replace

import pytest
import yaml

from functions.catalog_placement.function import PLACE_CATALOG_PODS
from functions.catalog_placement.policy import Policy
from functions.catalog_placement.scheduling import LINUX, PREFERRED, REQUIRED, obstacle
from functions.core.model.face import timestamp
from functions.core.model.objects import Ref
from functions.core.resources.cluster import NODE
from functions.core.resources.workloads import DEPLOYMENT
from functions.registry import RULES
from functions.sandbox import objects as o
from tests.catalog_placement.support import (
    INFRA,
    ON_INFRA,
    TAINT,
    TOLERATION,
    arch,
    catalog,
    expression,
    infra_node,
    operator,
    priority_class,
    requiring,
)
from tests.support.table import ALL_RULES, EARLIER, NOW
from tests.support.views import in_every_view

ONLY_PLACEMENT = {"catalog-placement": RULES["catalog-placement"]}

SELECT = Policy({"nodeSelector": INFRA})
INHERIT = Policy(inherit_from=Ref(DEPLOYMENT, "olm", "catalog-operator"))
ZONE_A, ZONE_B = expression("zone", "In", "a"), expression("zone", "In", "b")
LIKED = {PREFERRED: [{"weight": 1, "preference": {"matchExpressions": [ZONE_A]}}]}


def find(policy, source, *others):
    rules = replace(ALL_RULES, rules=ONLY_PLACEMENT, policies={PLACE_CATALOG_PODS: policy})
    return in_every_view([source, *others], rules, NOW)


def placed(source, time=None):
    """As just after opmedic's first patch."""
    fields = {
        f"f:{name}": {f"f:{key}": {} for key in value} if name == "nodeSelector" else {}
        for name, value in source["spec"]["grpcPodConfig"].items()
    }
    entry = {
        "manager": "opmedic",
        "operation": "Update",
        "time": time or timestamp(NOW),
        "fieldsV1": {"f:spec": {"f:grpcPodConfig": fields}},
    }
    return o.merge(source, {"metadata": {"managedFields": [entry]}})


def pod_term(app, **more):
    return {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": app}}, **more}


def with_class_annotation(source, name="catalogs"):
    return o.merge(
        source, {"metadata": {"annotations": {"operatorframework.io/priorityclass": name}}}
    )


OWN_PODS = pod_term("catalog-operator")
WRITTEN = {
    "a selector keeps linux": (SELECT, [catalog(), infra_node()], {"nodeSelector": ON_INFRA}),
    "a cluster without nodes": (SELECT, [catalog()], {"nodeSelector": ON_INFRA}),
    "a configmap source": (
        SELECT,
        [o.catalog_source(spec={"sourceType": "configmap", "image": None})],
        {"nodeSelector": ON_INFRA},
    ),
    "an image wins over an address": (
        SELECT,
        [o.catalog_source(spec={"address": "example.invalid:50051"})],
        {"nodeSelector": ON_INFRA},
    ),
    "only what is unset": (
        Policy({"nodeSelector": INFRA, "priorityClassName": "catalogs"}),
        [
            catalog(nodeSelector={"disk": "ssd"}, memoryTarget="1Gi"),
            priority_class(),
            o.node(metadata={"labels": {"disk": "ssd"}}),
        ],
        {"nodeSelector": {"disk": "ssd"}, "memoryTarget": "1Gi", "priorityClassName": "catalogs"},
    ),
    "a tainted node that is tolerated": (
        Policy({"nodeSelector": INFRA, "tolerations": [TOLERATION]}),
        [catalog(), infra_node(spec={"taints": [TAINT]})],
        {"nodeSelector": ON_INFRA, "tolerations": [TOLERATION]},
    ),
    "architectures": (
        Policy(architectures=("amd64", "s390x")),
        [catalog(), o.node()],
        {"affinity": requiring([arch("amd64", "s390x")])},
    ),
    "architectures join every term": (
        Policy({"affinity": requiring([ZONE_A], [ZONE_B])}, ("amd64",)),
        [catalog()],
        {"affinity": requiring([ZONE_A, arch("amd64")], [ZONE_B, arch("amd64")])},
    ),
    "architectures keep preferences": (
        Policy({"affinity": {"nodeAffinity": LIKED}}, ("amd64",)),
        [catalog()],
        {"affinity": o.merge(requiring([arch("amd64")]), {"nodeAffinity": LIKED})},
    ),
    **{
        f"the annotation {text} wins": (
            Policy(architectures=("amd64",)),
            [catalog(architectures=text)],
            {"affinity": requiring([arch("arm64", "s390x")])},
        )
        for text in ("arm64,s390x", " arm64, s390x,arm64,", '["arm64", "s390x"]')
    },
    "the annotation with an empty policy": (
        Policy(),
        [catalog(architectures="arm64")],
        {"affinity": requiring([arch("arm64")])},
    ),
    "inherited": (
        INHERIT,
        [
            catalog(),
            operator(nodeSelector=INFRA, priorityClassName="catalogs", tolerations=[TOLERATION]),
            priority_class(),
        ],
        {"nodeSelector": ON_INFRA, "tolerations": [TOLERATION], "priorityClassName": "catalogs"},
    ),
    "explicit keys win, even empty": (
        Policy({"nodeSelector": INFRA, "tolerations": []}, (), INHERIT.inherit_from),
        [catalog(), operator(nodeSelector={"role": "master"}, tolerations=[TOLERATION])],
        {"nodeSelector": ON_INFRA},
    ),
    "no blanket toleration is inherited": (
        INHERIT,
        [catalog(), operator(tolerations=[{"operator": "Exists"}, TOLERATION])],
        {"tolerations": [TOLERATION]},
    ),
    "no affinity to the Deployment's own pods is inherited": (
        INHERIT,
        [
            catalog(),
            operator(
                affinity=requiring([ZONE_A])
                | {
                    "podAffinity": {REQUIRED: [pod_term("db", matchLabelKeys=["app"])]},
                    "podAntiAffinity": {
                        REQUIRED: [OWN_PODS, pod_term("db"), OWN_PODS | {"namespaces": ["other"]}],
                        PREFERRED: [{"weight": 1, "podAffinityTerm": OWN_PODS}],
                    },
                }
            ),
        ],
        {
            "affinity": requiring([ZONE_A])
            | {
                "podAntiAffinity": {
                    REQUIRED: [
                        pod_term("db", namespaces=["olm"]),
                        OWN_PODS | {"namespaces": ["other"]},
                    ]
                }
            }
        },
    ),
    "a changed policy": (
        SELECT,
        [placed(catalog(nodeSelector={"old": "x"} | LINUX, tolerations=[TOLERATION]))],
        {"nodeSelector": ON_INFRA},
    ),
    "no class where an annotation would override it": (
        Policy({"nodeSelector": INFRA, "priorityClassName": "missing"}),
        [with_class_annotation(catalog()), priority_class()],
        {"nodeSelector": ON_INFRA},
    ),
    "an empty policy withdraws": (Policy(), [placed(catalog(nodeSelector=ON_INFRA))], None),
    "a refusal does not keep opmedic in a user's field": (
        Policy({"nodeSelector": INFRA, "priorityClassName": "missing"}),
        [
            o.merge(
                placed(catalog(nodeSelector=ON_INFRA)),
                {"spec": {"grpcPodConfig": {"nodeSelector": {"disk": "ssd"}}}},
            )
        ],
        {"nodeSelector": {"disk": "ssd"}},
    ),
}


@pytest.mark.parametrize(("policy", "objects", "expected"), WRITTEN.values(), ids=WRITTEN)
def test_writes(policy, objects, expected):
    (finding,) = find(policy, *objects)
    (patch,) = finding.actions
    assert o.merge(objects[0], patch.changes)["spec"].get("grpcPodConfig") == expected


LEFT_ALONE = {
    "no policy": (None, [placed(catalog(architectures="arm64", nodeSelector=ON_INFRA))]),
    "an empty policy": (Policy(), [catalog(nodeSelector=INFRA)]),
    "an address": (SELECT, [o.catalog_source(spec={"image": None, "address": "a.invalid:1"})]),
    "being deleted": (SELECT, [o.catalog_source(metadata={"deletionTimestamp": EARLIER})]),
    "the user's selector": (SELECT, [catalog(nodeSelector={"disk": "ssd"})]),
    "the user's empty selector": (SELECT, [catalog(nodeSelector={})]),
    "the user's empty list": (Policy({"tolerations": [TOLERATION]}), [catalog(tolerations=[])]),
    "the user's affinity": (
        Policy(architectures=("amd64",)),
        [catalog(affinity={"nodeAffinity": LIKED})],
    ),
    "the user's missing class": (
        Policy({"priorityClassName": "missing"}),
        [catalog(priorityClassName="missing")],
    ),
    "placed just now": (SELECT, [placed(catalog(nodeSelector=ON_INFRA))]),
    "placed, and the nodes have gone": (SELECT, [placed(catalog(nodeSelector=ON_INFRA)), o.node()]),
    "nothing to inherit but OLM's default": (INHERIT, [catalog(), operator(nodeSelector=LINUX)]),
}


@pytest.mark.parametrize(("policy", "objects"), LEFT_ALONE.values(), ids=LEFT_ALONE)
def test_leaves_alone(policy, objects):
    assert find(policy, *objects) == []


REFUSED = {
    "PriorityClass annotated does not exist": (
        SELECT,
        [with_class_annotation(catalog(), "annotated")],
    ),
    "PriorityClass missing does not exist": (
        Policy({"nodeSelector": INFRA, "priorityClassName": "missing"}),
        [catalog(), infra_node()],
    ),
    "PriorityClass deleted does not exist": (
        Policy({"priorityClassName": "deleted"}),
        [placed(catalog(priorityClassName="deleted"))],
    ),
    "no label role=infra (2 of 2 nodes)": (SELECT, [catalog(), o.node("a"), o.node("b")]),
    "untolerated taint infra:NoSchedule": (
        SELECT,
        [catalog(), infra_node(spec={"taints": [TAINT]})],
    ),
    "outside the required node affinity (1 of 2": (
        Policy(architectures=("amd64",)),
        [catalog(nodeSelector=INFRA), o.node(), o.merge(infra_node(), o.node("b", arch="arm64"))],
    ),
    "untolerated taint infra": (  # withdrawing would strand the user's selector
        Policy(),
        [
            o.merge(placed(catalog(tolerations=[TOLERATION])), catalog(nodeSelector=INFRA)),
            infra_node(spec={"taints": [TAINT]}),
        ],
    ),
    "untolerated taint infra:NoSchedule (1 of 1": (  # nor while that node is drained
        Policy(),
        [
            o.merge(placed(catalog(tolerations=[TOLERATION])), catalog(nodeSelector=INFRA)),
            infra_node(spec={"taints": [TAINT], "unschedulable": True}),
        ],
    ),
    "cordoned": (  # the pod still runs there
        Policy({"priorityClassName": "catalogs"}),
        [catalog(), priority_class(), o.node(spec={"unschedulable": True})],
    ),
    "PriorityClass users does not exist": (
        SELECT,
        [catalog(priorityClassName="users"), infra_node()],
    ),
    "Deployment olm/catalog-operator, which does not exist": (
        INHERIT,
        [placed(catalog(nodeSelector=ON_INFRA))],
    ),
    "did you mean amd64?": (SELECT, [catalog(architectures="x86_64")]),
}


@pytest.mark.parametrize("evidence", REFUSED)
def test_refuses(evidence):
    policy, objects = REFUSED[evidence]
    (finding,) = find(policy, *objects)
    assert evidence in finding.evidence
    assert not finding.actions


def test_the_remedy_ends_in_the_yaml_to_commit():
    (finding,) = find(
        Policy({"nodeSelector": {"infra": "true"}}), catalog(tolerations=[TOLERATION])
    )
    expected = {"nodeSelector": {"infra": "true"} | LINUX, "tolerations": [TOLERATION]}
    assert yaml.safe_load(finding.remedy.partition("\n")[2]) == {
        "spec": {"grpcPodConfig": expected}
    }


@pytest.mark.parametrize("written", [EARLIER, "2999-01-01T00:00:00Z"])
def test_a_handover_that_was_lost_is_made_later(written):
    source = placed(catalog(nodeSelector=ON_INFRA), written)
    (finding,) = find(SELECT, source)
    assert finding.actions[0].changes.keys() == {"metadata"}
    handed_over = o.merge(source, finding.actions[0].changes)
    assert find(SELECT, handed_over) == []
    assert find(Policy(), handed_over)[0].actions[0].changes == {"spec": {"grpcPodConfig": None}}


def test_the_marker_of_the_first_release_is_still_read():
    marker = {
        "manager": "opmedic",
        "fieldsV1": {"f:opmedic-placed": {"f:priorityClassName-24e9e26b84dd5381": {}}},
    }
    marked = {"metadata": {"managedFields": [marker]}}
    assert find(Policy(), o.merge(catalog(priorityClassName="catalogs"), marked))[0].actions
    assert find(Policy(), o.merge(catalog(priorityClassName="other"), marked)) == []


def tainted(effect="NoSchedule", key="infra"):
    return {"spec": {"taints": [{"key": key, "value": "yes", "effect": effect}]}}


def tolerating(**toleration):
    return {"tolerations": [toleration]}


def needing(*terms):
    return {"affinity": requiring(*terms)}


def named(name):
    term = {"matchFields": [expression("metadata.name", "In", name)]}
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}}


@pytest.mark.parametrize(
    ("placement", "node", "fits"),
    [
        ({}, {"metadata": {"labels": {"kubernetes.io/os": "windows"}}}, False),
        ({"nodeSelector": {"role": ""}}, {}, False),
        (needing([ZONE_B], [ZONE_A]), {}, True),
        (needing([ZONE_B, ZONE_A]), {}, False),
        (needing([]), {}, False),
        (needing([expression("disk", "NotIn", "hdd")]), {}, True),
        (needing([expression("disk", "Exists")]), {}, False),
        (needing([expression("zone", "DoesNotExist")]), {}, False),
        (needing([expression("cores", "Gt", "4")]), {}, True),
        (needing([expression("cores", "Lt", "4")]), {}, False),
        (needing([expression("zone", "Gt", "4")]), {}, False),
        (named(o.NODE), {}, True),
        (named("other"), {}, False),
        ({}, tainted("PreferNoSchedule"), True),
        ({}, tainted("NoExecute"), False),
        ({}, tainted(key="node.kubernetes.io/disk-pressure"), False),
        (tolerating(key="infra", value="yes"), tainted(), True),
        (tolerating(key="infra", value="no"), tainted(), False),
        (tolerating(operator="Exists"), tainted(), True),
        (tolerating(**TOLERATION), tainted("NoExecute"), False),
        ({}, {"spec": {"unschedulable": True}}, False),
        ({}, o.node(ready=False), False),
    ],
)
def test_which_nodes_fit(placement, node, fits):
    node = o.merge(o.node(metadata={"labels": {"zone": "a", "cores": "16"}}), node)
    assert (obstacle(placement, NODE.parse(node)) == "") == fits


MARKED = {"annotations": {"operatorframework.io/managed-by": "marketplace-operator"}}


@pytest.mark.parametrize(
    ("source", "is_patched"),
    [
        (o.catalog_source("new-default", "openshift-marketplace", metadata=MARKED), False),
        (o.catalog_source("redhat-operators", "openshift-marketplace"), False),
        (o.catalog_source("mirror", "openshift-marketplace"), True),
        (o.catalog_source("community-operators", "olm"), True),
    ],
    ids=["marked", "its mark removed", "the user's, beside them", "the same name elsewhere"],
)
def test_openshifts_own_catalogs_are_only_reported(source, is_patched):
    (finding,) = find(SELECT, source, infra_node())
    assert bool(finding.actions) == is_patched
    assert ("OperatorHub" in finding.remedy) != is_patched


def test_an_openshift_catalog_that_needs_no_change_draws_nothing():
    source = o.merge(catalog(nodeSelector=ON_INFRA), {"metadata": MARKED})
    assert not find(SELECT, source, infra_node())
    assert not find(SELECT, placed(source, EARLIER), infra_node())
