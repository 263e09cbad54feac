"""What a user may type for an operator or an object."""

import pytest

from functions.core.model.errors import OpmedicError
from functions.core.model.view import MemoryView
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.diagnosis.names import resolve
from functions.sandbox import objects
from tests.support import faults

OPERATORS = [("glacier", "archive"), ("db", "east"), ("db", "west"), ("runner", "jobs")]
VIEW = MemoryView(SUBSCRIPTION.parse(objects.subscription(*each)) for each in OPERATORS)


@pytest.mark.parametrize(
    ("text", "namespace", "meant"),
    [
        ("archive/glacier", "", "Subscription archive/glacier"),
        ("glacier", "", "Subscription archive/glacier"),
        ("db", "west", "Subscription west/db"),
        ("east/db", "", "Subscription east/db"),
        ("jobs/runner", "", "Subscription jobs/runner"),
        ("jobs/unpack", "", "Job unpack"),
        ("Sub/db", "", "Subscription db"),
    ],
)
def test_these_are_understood(text, namespace, meant):
    assert [str(ref) for ref in resolve([text], namespace, VIEW)] == [meant]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("db", "give one of east/db, west/db"),
        ("glaicer", "did you mean glacier"),
        ("pood/db-1", "did you mean pod/db-1"),
        *((text, "as NAME, NAMESPACE/NAME or KIND/NAME") for text in ("", "/db", "east/", "a/b/c")),
    ],
)
def test_these_are_not_guessed_at(text, says):
    with pytest.raises(OpmedicError, match=says):
        resolve([text], "", VIEW)


def test_repair_keeps_to_the_named_operators_namespace(cluster, opmedic):
    for namespace in ("east", "west"):
        faults.wedged_subscription(cluster, namespace=namespace)
    name = cluster.list("Subscription", "west")[0]["metadata"]["name"]
    assert opmedic("repair", "--yes", name).exit_code == 2
    plan = opmedic.json("repair", "--dry-run", f"west/{name}")
    assert [each["namespace"] for each in plan["findings"]] == ["west"]
