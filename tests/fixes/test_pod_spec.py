"""The cures that change an operator's image, placement or requests."""

from tests.operator_stuck import helm_world as h
from tests.operator_stuck import world as w
from tests.support.fixes import fix_table

POD = "spec.template.spec"
OLD, NEW = "x.io/db:typo", "x.io/db:1"
NOT_FOUND = w.waiting("ErrImagePull", f'failed to pull "{OLD}": not found')
NO_ACCESS = w.waiting("ErrImagePull", "unauthorized: authentication required")
IN_CSV = "patch ClusterServiceVersion db.v1: spec.install.spec.deployments[db]"


def down(**spec):
    return w.UNAVAILABLE | h.template(**spec)


def runs(image=OLD, name="main", **rest):
    return [{"name": name, "image": image, **rest}]


def installs(**spec):
    deployments = [{"name": "db", **h.template(**spec)}]
    install = {"spec": {"install": {"spec": {"deployments": deployments}}}}
    return w.phase("Installing", "InstallWaiting") | install


def image(field="containers"):
    return f"{POD}.{field}[main].image: {OLD} -> {NEW}"


def configured(**config):
    return {"spec": {"config": config}}


PULLS = down(containers=runs())

test_image = fix_table(
    {
        "OLM": (
            w.down(NOT_FOUND, deployment=PULLS, csv=installs(containers=runs())),
            {"image": NEW},
            f"{IN_CSV}.{image()}",
            f"patch Deployment db: {image()}",
        ),
        "OLM holds a corrected CSV back": (
            w.down(NOT_FOUND, deployment=PULLS, csv=installs(containers=runs(NEW))),
            {},
            f"patch Deployment db: {image()}",
        ),
        "an init container from Helm": (
            h.running(
                pod=NOT_FOUND, deployment=down(initContainers=runs(), containers=runs(NEW, "other"))
            ),
            {"image": NEW},
            f"patch Deployment db (at source): {image('initContainers')}",
        ),
        **{
            f"{answer} is no answer": (
                h.running(pod=NOT_FOUND, deployment=PULLS),
                {"image": answer},
                "needs image",
                f"patch Deployment db (at source): {image().replace(NEW, '<image>')}",
            )
            for answer in (OLD, "x.io/db: 1", "https://x.io/db", "x.io/DB")
        },
        "an injected container": (
            h.running(pod=NOT_FOUND, deployment=down(containers=runs(NEW, "other"))),
            {},
        ),
        "OLM v1 would put it back": (w.changed(w.extension(), pod=NOT_FOUND, deployment=PULLS), {}),
        "it lacks a pull secret": (h.running(pod=NO_ACCESS, deployment=PULLS), {}),
    }
)


def unscheduled(*reasons):
    message = f"0/3 nodes are available: {', '.join(reasons)}."
    said = w.condition("PodScheduled", "Unschedulable", message, "False")
    return {"spec": {"nodeName": None}} | w.shows(said, phase="Pending", containerStatuses=None)


UNMATCHED = "2 node(s) didn't match Pod's node affinity/selector"
TAINTED = "1 node(s) had untolerated taint {infra: }"
ON_GPU = down(nodeSelector={"gpu": "yes"})
SELECTS = f'patch Deployment db: {POD}.nodeSelector: {{"gpu": "yes"}} -> {{"a/b": "c", "d": ""}}'
INFRA = '[{"key": "infra", "operator": "Exists"}]'
TOLERATES = f"{POD}.tolerations: (unset) -> {INFRA}"

test_placement = fix_table(
    {
        "a selector": (
            w.down(unscheduled(UNMATCHED), deployment=ON_GPU),
            {"selector": "a/b=c, d="},
            'patch Subscription db: spec.config.nodeSelector: (unset) -> {"a/b": "c", "d": ""}',
            SELECTS,
        ),
        "OLM holds a new selector back": (
            w.down(
                unscheduled(UNMATCHED),
                deployment=ON_GPU,
                sub=configured(nodeSelector={"a/b": "c", "d": ""}),
            ),
            {},
            SELECTS,
        ),
        "a taint": (
            w.down(unscheduled(TAINTED)),
            {"taint": "infra"},
            f"patch Subscription db: spec.config.tolerations: (unset) -> {INFRA}",
            f"patch Deployment db: {TOLERATES}",
        ),
        "OLM moves its other Deployment too": (
            w.down(
                unscheduled(TAINTED),
                w.deployment("api", labels={"olm.owner": "db.v1"}),
                csv={
                    "spec": {
                        "install": {"spec": {"deployments": [{"name": "db"}, {"name": "api"}]}}
                    }
                },
            ),
            {"taint": "infra"},
            f"patch Subscription db (loses): spec.config.tolerations: (unset) -> {INFRA}",
            f"patch Deployment db: {TOLERATES}",
        ),
        "a sick node's taint": (
            h.running(pod=unscheduled(TAINTED), deployment=down()),
            {"taint": "node.kubernetes.io/not-ready"},
            "needs taint",
            f"patch Deployment db (at source): {TOLERATES.replace('infra', '<taint>')}",
        ),
        "both": (
            w.down(unscheduled(UNMATCHED, TAINTED), deployment=ON_GPU),
            {},
            "needs placement (selector, toleration)",
            "by-hand",
        ),
        "an affinity": (w.down(unscheduled(UNMATCHED)), {}),
        "a port": (w.down(unscheduled("3 node(s) didn't have free ports"), deployment=ON_GPU), {}),
    }
)

NO_MEMORY = unscheduled("3 Insufficient memory")
LARGE = runs(resources={"limits": {"memory": "9Gi"}})
SMALL = runs(name="proxy", resources={"requests": {"memory": "9Mi"}})
LOWERED = f"{POD}.containers[main].resources.requests.memory: (unset) -> 1Gi"

test_requests = fix_table(
    {
        "OLM": (
            w.down(NO_MEMORY, deployment=down(containers=LARGE)),
            {"memory": "1Gi"},
            "patch Subscription db: spec.config.resources: (unset) -> "
            '{"limits": {"memory": "9Gi"}, "requests": {"memory": "1Gi"}}',
            f"patch Deployment db: {LOWERED}",
        ),
        "OLM holds it back": (
            w.down(
                NO_MEMORY,
                deployment=down(containers=LARGE),
                sub=configured(resources={"requests": {"memory": "1Gi"}}),
            ),
            {},
            f"patch Deployment db: {LOWERED}",
        ),
        **{
            f"{answer} is no answer": (
                h.running(pod=NO_MEMORY, deployment=down(containers=SMALL + LARGE)),
                {"memory": answer},
                "needs memory",
                f"patch Deployment db (at source): {LOWERED.replace('1Gi', '<memory>')}",
            )
            for answer in ("9Gi", "512", "512m", "1GB")
        },
        "too many pods": (w.down(unscheduled("3 Too many pods")), {}),
    }
)
