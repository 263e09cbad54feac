"""Each install applies to an empty cluster, applies again, and uninstalls."""

import pytest

from functions.sandbox.client import address
from tests.install.installing import has_admission_policies
from tests.install.manifests import INSTALLS, by_name, render


def apply(plane, folder):
    return plane.kubectl("apply", "--validate=strict", "-k", folder)


def finish_deleting(client, name):
    """The namespace controller's part."""
    namespace = client.get("Namespace", name)
    path = f"{client.path('Namespace', name)}/finalize"
    client.request("PUT", path, {**namespace, "spec": {"finalizers": []}})
    client.delete(namespace)


@pytest.mark.parametrize("folder", INSTALLS.values(), ids=INSTALLS)
def test_install_and_uninstall(plane, folder):
    objects = render(folder)
    if by_name(objects, "ValidatingAdmissionPolicy") and not has_admission_policies(plane):
        pytest.skip("admission policies need Kubernetes 1.30")
    assert not plane.client.find("Namespace", "opmedic")

    assert apply(plane, folder).stderr == ""
    installed = [plane.client.get(*address(obj)) for obj in objects]
    apply(plane, folder)
    assert [plane.client.get(*address(obj)) for obj in objects] == installed

    plane.kubectl("delete", "--wait=false", "-k", folder)
    finish_deleting(plane.client, "opmedic")
    assert not [obj for obj in objects if plane.client.find(*address(obj))]
