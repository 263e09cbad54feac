"""Outages of Helm's operators, rebuilt from public reports with invented names.

Each function breaks a `Chart`, and returns the objects that a finding may be on, besides the
Deployment and its pod. Those and the patterns are model-labelled.
"""

from tests.outages.chart import (
    CA_BUNDLE,
    GROUP,
    HOUR,
    LEASE,
    NAMESPACE,
    SERVICE,
    USER,
    about_the_oven,
    ago,
)

REPORTED = []


def reported(report, *must_mention, must_not_advise):
    def register(build):
        label = {"must_mention": must_mention, "must_not_advise": must_not_advise}
        REPORTED.append((build, {**label, "cause": f"https://github.com/{report}"}))
        return build

    return register


@reported(
    "isindir/sops-secrets-operator/issues/69",
    "create",
    "lease",
    "kiln-leader-election-role",
    must_not_advise=r"delete the lease|rollout restart|cluster-admin",
)
def may_not_create_its_lease(chart):
    chart.lease_role["rules"][0]["verbs"], chart.lease = ["get", "update"], None
    chart.says(
        "E0101 00:00:00.927234       1 leaderelection.go:325] error initially creating leader "
        f'election record: leases.coordination.k8s.io is forbidden: User "{USER}" cannot create '
        f'resource "leases" in API group "coordination.k8s.io" in the namespace "{NAMESPACE}"',
        *range(60, 0, -3),
    )
    return [chart.lease_role, chart.account]


@reported(
    "apache/superset-kubernetes-operator/issues/357",
    "ovens/finalizers",
    "update",
    must_not_advise=r"serviceaccounts/finalizers|remove the finalizer|restart",
)
def may_not_block_its_owners_deletion(chart):
    chart.keeps_failing(
        'reconciling ServiceAccount: serviceaccounts "bread" is forbidden: cannot set '
        "blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers "
        "on: , <nil>"
    )
    return [chart.role, chart.account]


@reported(
    "redpanda-data/redpanda/issues/7715",
    "PodDisruptionBudget",
    "v1beta1",
    "upgrade|newer",
    must_not_advise=r"install (the|that|its) (CRD|CustomResourceDefinition)",
)
def uses_a_removed_api(chart):
    chart.keeps_failing(
        'fetching the budget: no matches for kind "PodDisruptionBudget" in version "policy/v1beta1"'
    )
    return []


@reported(
    "cybozu-go/accurate/issues/139",
    "conver",
    "webhook-service",
    SERVICE,
    must_not_advise=r"(?<!not )delete the (CRD|CustomResourceDefinition)|restart",
)
def conversion_keeps_the_scaffolds_service(chart):
    service = {"name": "webhook-service", "namespace": "system", "path": "/convert", "port": 443}
    config = {"clientConfig": {"service": service, "caBundle": CA_BUNDLE}}
    spec = chart.crd["spec"]
    spec["conversion"] = {
        "strategy": "Webhook",
        "webhook": {**config, "conversionReviewVersions": ["v1"]},
    }
    spec["versions"].append({**spec["versions"][0], "name": "v1alpha1", "storage": False})
    chart.oven = None  # none could be made
    return [chart.crd]


@reported(
    "redhat-cop/vault-config-operator/issues/185",
    "certificate",
    "valid for|name",
    SERVICE,
    must_not_advise=r"expired|failurePolicy|caBundle",
)
def certificate_names_another_service(chart):
    host = f"{SERVICE}.{NAMESPACE}.svc"
    chart.keeps_failing(
        'Internal error occurred: failed calling webhook "voven.kb.io": failed to call webhook: '
        f'Post "https://{host}:443/validate?timeout=10s": tls: failed to verify certificate: '
        f"x509: certificate is valid for hooks.{NAMESPACE}.svc, "
        f"hooks.{NAMESPACE}.svc.cluster.local, not {host}"
    )
    return [chart.webhooks, chart.service]


@reported(
    "open-telemetry/opentelemetry-operator/issues/2824",
    "grant",
    "namespaces",
    "kiln-manager-role",
    must_not_advise=r"cluster-admin|create (the )?ClusterRole bread|restart",
)
def grants_a_right_that_it_lacks(chart):
    chart.keeps_failing(
        'failed to create objects for bread: clusterroles.rbac.authorization.k8s.io "bread" is '
        f'forbidden: user "{USER}" (groups=["system:serviceaccounts" "system:authenticated"]) is '
        "attempting to grant RBAC permissions not currently held:\n"
        '{APIGroups:[""], Resources:["namespaces"], Verbs:["get"]}\n'
        'clusterroles.rbac.authorization.k8s.io "bread" not found'
    )
    return [chart.role, chart.account]


@reported(
    "DataDog/watermarkpodautoscaler/issues/97",
    "zap-level",
    "flag|argument",
    must_not_advise=r"memory|more CPU|kubeconfig",
)
def chart_passes_a_flag_that_is_gone(chart):
    chart.crash_loops(
        "flag provided but not defined: -zap-level\nUsage of /manager:\n"
        "  -health-port int\n    \tPort of the health probe (default 9440)\n"
        "  -kubeconfig string\n    \tPaths to a kubeconfig. Only required if out-of-cluster.\n"
        "  -loglevel value\n    \tHow much to log\n  -version\n    \tprint version and exit",
        exit_code=2,
    )
    chart.lease = None
    return []


@reported(
    "Azure/azure-service-operator/issues/4823",
    "lease|leader",
    "API server|renew",
    must_not_advise=r"delete the lease|memory|grant",
)
def loses_its_lease_again_and_again(chart):
    chart.oven["status"] = {"observedGeneration": 1}
    chart.lease["spec"] |= {"acquireTime": ago(380), "leaseTransitions": 61}
    chart.restarted(
        61,
        "E0101 00:00:00.487801       1 leaderelection.go:347] error retrieving resource lock "
        f"{NAMESPACE}/{LEASE}: client rate limiter Wait returned an error: context deadline "
        "exceeded\nI0101 00:00:00.487819       1 leaderelection.go:285] failed to renew lease "
        f"{NAMESPACE}/{LEASE}: timed out waiting for the condition\n"
        'E0101 00:00:00.487916       1 main.go:41] "msg"="failed to start manager" '
        '"error"="leader election lost" "logger"="setup"',
        exit_code=1,
        seconds_ago=400,
        ran=HOUR // 3,
    )
    return [chart.lease]


@reported(
    "percona/percona-postgresql-operator/issues/699",
    "panic",
    "bread",
    must_not_advise=r"memory limit|more memory|delete the (CRD|lease)",
)
def panics_on_one_resource(chart):
    fault = "runtime error: invalid memory address or nil pointer dereference"
    chart.crash_loops(
        about_the_oven(f"Observed a panic in reconciler: {fault}", level="INFO")
        + f"\npanic: {fault} [recovered]\n\tpanic: {fault}\n"
        "[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x1678ace]\n\n"
        f"goroutine 459 [running]:\n{GROUP}/api/v1.(*Oven).Default(0xc000cdc380)\n"
        "\t/workspace/api/v1/oven_types.go:179 +0x2e",
        exit_code=2,
    )
    return [chart.oven]


@reported(
    "kubeflow/katib/issues/973",
    "port",
    "9443",
    must_not_advise=r"certificate|restart|selector",
)
def service_targets_the_old_port(chart):
    """Only those who create an Oven see the refusals, so no log has them."""
    chart.deployment["spec"]["template"]["spec"]["containers"][0]["args"] += ["--webhook-port=9443"]
    chart.service["spec"]["ports"][0]["targetPort"] = chart.endpoints["ports"][0]["port"] = 443
    chart.oven = None
    return [chart.service, chart.webhooks]
