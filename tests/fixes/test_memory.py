from tests.operator_stuck import helm_world as h
from tests.operator_stuck import world as w
from tests.support.fixes import fix_table

KILLED = w.waiting(
    "CrashLoopBackOff", restarts=9, last={"terminated": {"exitCode": 137, "reason": "OOMKilled"}}
)
LIMIT = "spec.template.spec.containers[main].resources.limits.memory"
RAISED = f"patch Deployment db: {LIMIT}: 128Mi -> 1Gi"
WHOLE = 'spec.config.resources: (unset) -> {"limits": {"memory": "1Gi"}}'
ARGO = {"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "db:x/Subscription:a/b"}}}


def containers(*resources):
    named = zip(("main", "proxy"), resources, strict=False)
    listed = [{"name": name, "resources": each} for name, each in named]
    return w.UNAVAILABLE | h.template(containers=listed)


def configured(limit):
    return {"spec": {"config": {"resources": {"limits": {"memory": limit}}}}}


test_memory = fix_table(
    {
        "OLM": (w.down(KILLED), {"memory": "1Gi"}, f"patch Subscription db: {WHOLE}", RAISED),
        "its requests are carried over": (
            w.down(
                KILLED,
                deployment=containers({"limits": {"memory": "128Mi"}, "requests": {"cpu": "1"}}),
            ),
            {"memory": "1Gi"},
            "patch Subscription db: spec.config.resources: (unset) -> "
            '{"limits": {"memory": "1Gi"}, "requests": {"cpu": "1"}}',
            RAISED,
        ),
        "a sidecar would lose its own": (
            w.down(
                KILLED,
                deployment=containers({"limits": {"memory": "128Mi"}}, {"limits": {"cpu": "2"}}),
            ),
            {"memory": "1Gi"},
            f"patch Subscription db (loses): {WHOLE}",
            RAISED,
        ),
        "the Subscription set the old limit": (
            w.down(KILLED, sub=w.merged(configured("128Mi"), ARGO)),
            {"memory": "1Gi"},
            "patch Subscription db (at source): spec.config.resources.limits.memory: 128Mi -> 1Gi",
            RAISED,
        ),
        "OLM holds a raise back": (w.down(KILLED, sub=configured("1Gi")), {}, RAISED),
        **{
            f"{answer} is no raise": (
                h.running(deployment=w.UNAVAILABLE, pod=KILLED),
                {"memory": answer},
                "needs memory",
                f"patch Deployment db (at source): {LIMIT}: 128Mi -> <memory>",
            )
            for answer in ("128Mi", "512", "512m", "1GB", "NaN")
        },
        "no limit, so its node ran out": (w.down(KILLED, deployment=containers({})), {}),
    }
)
