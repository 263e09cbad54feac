"""Objects as kubectl and oc save them."""

import json

import yaml


def as_list(objects):
    return {"apiVersion": "v1", "kind": "List", "items": list(objects)}


def typed_list(kind, objects, api_version="v1"):
    items = [{k: v for k, v in obj.items() if k not in ("apiVersion", "kind")} for obj in objects]
    return {"apiVersion": api_version, "kind": f"{kind}List", "items": items}


def as_yaml(document):
    unshared = json.loads(json.dumps(document))  # kubectl writes no aliases
    return yaml.dump(unshared, Dumper=yaml.CSafeDumper, explicit_start=True)


def save(path, content):
    """Bytes and text as they are; anything else as YAML."""
    if not isinstance(content, bytes | str):
        content = as_yaml(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
