"""A healthy operator whose objects are as large as real ones."""

import functools
import json
import random
import string
from dataclasses import dataclass

from functions.sandbox.client import AdminClient, Object
from functions.sandbox.loader import load
from functions.sandbox.operator import installed_operator, operator_group

_RANDOM = random.Random(0)
_PROSE_BYTES = 10**6


@dataclass(frozen=True)
class Operator:
    subscription: Object
    plan: Object
    csv: Object
    deployment: Object


def text(kilobytes: int) -> str:
    """Made-up words, which gzip shrinks about as much as it does real objects."""
    start = _RANDOM.randrange(_PROSE_BYTES - kilobytes * 1000)
    return _prose()[start : start + kilobytes * 1000]


@functools.cache
def _prose() -> str:
    words = ["".join(_RANDOM.choices(string.ascii_lowercase, k=7)) for _ in range(200)]
    return " ".join(_RANDOM.choices(words, k=_PROSE_BYTES // 8))


def add_operator_group(client: AdminClient, namespace: str) -> None:
    client.create(operator_group(namespace))


def add_operator(
    client: AdminClient, name: str, namespace: str, csv_kilobytes: int, plan_kilobytes: int
) -> Operator:
    api = {"name": f"things.{name}.example.invalid", "kind": "Thing", "version": "v1"}
    plan, csv = large_plan(name, plan_kilobytes), large_csv([api], csv_kilobytes)
    return Operator(*load(client, installed_operator(name, namespace, plan=plan, csv=csv)[:4]))


def large_csv(apis: list[Object], kilobytes: int) -> Object:
    """A tenth is examples in an annotation, half is text, and the rest is many small objects."""
    descriptors = [
        {
            "path": f"settings.field{n}",
            "displayName": f"Field {n}",
            "description": text(1)[:60],
            "x-descriptors": ["urn:alm:descriptor:com.tectonic.ui:text"],
        }
        for n in range(kilobytes * 2)
    ]
    owned = [apis[0] | {"specDescriptors": descriptors}, *apis[1:]]
    return {
        "metadata": {"annotations": {"alm-examples": json.dumps([text(kilobytes // 10)])}},
        "spec": {
            "description": text(kilobytes // 2),
            "customresourcedefinitions": {"owned": owned},
        },
    }


def large_plan(package: str, kilobytes: int) -> Object:
    resource = {
        "group": "",
        "version": "v1",
        "kind": "ConfigMap",
        "manifest": text(kilobytes // 10),
        "sourceName": "catalog",
        "sourceNamespace": "catalogs",
    }
    step = {"resolving": f"{package}.v1.0.0", "status": "Created"}
    steps = [step | {"resource": resource | {"name": f"part-{n}"}} for n in range(10)]
    return {"status": {"plan": steps}}
