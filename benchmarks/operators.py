"""A healthy operator whose objects are as large as real ones."""

import json
from dataclasses import dataclass

from functions.sandbox.client import AdminClient, Object
from functions.sandbox.loader import load
from functions.sandbox.operator import installed_operator, operator_group

_LINE = "A line of a description, or of an application's settings.\n"


@dataclass(frozen=True)
class Operator:
    subscription: Object
    plan: Object
    csv: Object
    deployment: Object


def text(kilobytes: int) -> str:
    return _LINE * (kilobytes * 1000 // (len(_LINE) + 1))


def add_operator_group(client: AdminClient, namespace: str) -> None:
    client.create(operator_group(namespace))


def add_operator(
    client: AdminClient, name: str, namespace: str, csv_kilobytes: int, plan_kilobytes: int
) -> Operator:
    plan = {"status": {"plan": _steps(f"{name}.v1.0.0", plan_kilobytes)}}
    built = installed_operator(name, namespace, plan=plan, csv=_bulk(name, csv_kilobytes))
    return Operator(*load(client, built[:4]))


def _bulk(name: str, kilobytes: int) -> Object:
    """A tenth is examples in an annotation, half is text, and the rest is many small objects."""
    descriptors = [
        {
            "path": f"settings.field{n}",
            "displayName": f"Field {n}",
            "description": _LINE,
            "x-descriptors": ["urn:alm:descriptor:com.tectonic.ui:text"],
        }
        for n in range(kilobytes * 2)
    ]
    api = {"name": f"things.{name}.example.invalid", "kind": "Thing", "version": "v1"}
    return {
        "metadata": {"annotations": {"alm-examples": json.dumps([text(kilobytes // 10)])}},
        "spec": {
            "description": text(kilobytes // 2),
            "customresourcedefinitions": {"owned": [{**api, "specDescriptors": descriptors}]},
        },
    }


def _steps(csv_name: str, kilobytes: int) -> list[Object]:
    resource = {
        "group": "",
        "version": "v1",
        "kind": "ConfigMap",
        "manifest": text(kilobytes // 10),
        "sourceName": "catalog",
        "sourceNamespace": "catalogs",
    }
    return [
        {"resolving": csv_name, "status": "Created", "resource": {**resource, "name": f"part-{n}"}}
        for n in range(10)
    ]
