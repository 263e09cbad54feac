import pytest

from functions.core.cures.steps import source_of
from functions.core.resources.subscriptions import SUBSCRIPTION

INSTANCE = {"app.kubernetes.io/instance": "shop"}


@pytest.mark.parametrize(
    ("labels", "manager", "source"),
    [
        (INSTANCE, "argocd-controller", "the Argo CD application shop"),
        (INSTANCE, "argocd-application-controller", "the Argo CD application shop"),
        (INSTANCE, "kubectl-client-side-apply", ""),
        ({"argocd.argoproj.io/instance": "shop"}, "catalog", "the Argo CD application shop"),
    ],
)
def test_the_common_instance_label_is_argo_cds_only_where_it_has_written(labels, manager, source):
    metadata = {"name": "db", "labels": labels, "managedFields": [{"manager": manager}]}
    assert source_of(SUBSCRIPTION.parse({"metadata": metadata})) == source
