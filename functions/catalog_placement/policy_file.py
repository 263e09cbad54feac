"""Reading the policy file. Whatever is wrong gets the file, the key and the fix."""

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from functions.catalog_placement.placement import placement_in
from functions.catalog_placement.policy import Policy
from functions.catalog_placement.policy_schema import PolicyFile
from functions.core.model.errors import SettingsError
from functions.core.model.objects import Ref
from functions.core.resources.workloads import DEPLOYMENT

MAX_BYTES = 64 * 1024
MAX_VALUES = 10_000  # with aliases expanded
_MAX_ERRORS_NAMED = 3
_BLANK = b" \t\r\n\0" + codecs.BOM_UTF8 + codecs.BOM_UTF16  # in UTF-8 or UTF-16
_FALSE_SPACES = {"\t": "tabs", "\N{NO-BREAK SPACE}": "no-break spaces (U+00A0)"}
_MAPPING = "must be a mapping; write `key: value` lines, with a space after the colon and no dash"
_ADVICE = {
    "dict_type": _MAPPING,
    "model_type": _MAPPING,
    "list_type": "must be a list; put it in [brackets], or start each item with `- `",
    "int_type": "must be a whole number, without quotes",
    "missing": "is missing; add it",
}


def read_policy(path: str) -> Policy:
    try:
        with Path(path).open("rb") as file:
            return _parse(file.read(MAX_BYTES + 1))
    except OSError as error:
        problem = f"{error.strerror}; set OPMEDIC_PLACEMENT_FILE to a YAML file, or unset it"
    except ValidationError as error:
        problem = ". ".join(map(_explain, error.errors()[:_MAX_ERRORS_NAMED]))
    except yaml.MarkedYAMLError as error:
        problem = _explain_syntax(error)
    except yaml.YAMLError:
        problem = "holds bytes that are not text; save it as UTF-8"
    except RecursionError:
        problem = "is nested too deeply to be a policy"
    except ValueError as error:
        problem = str(error)
    raise SettingsError(f"placement policy {path}: {problem}")


def _parse(content: bytes) -> Policy:
    if len(content) > MAX_BYTES:
        raise ValueError(f"is over {MAX_BYTES // 1024} KiB, too large to be a policy")
    # A command that failed leaves such a file, and an empty policy would move every placed pod.
    if not content.strip(_BLANK):
        raise ValueError("is blank; to withdraw every placement on purpose, write {} in it")
    _check_structure(list(yaml.compose_all(content, yaml.SafeLoader)))
    try:
        documents = [each for each in yaml.safe_load_all(content) if each is not None]
    except (ValueError, LookupError, AttributeError):  # a date such as 2024-13-45, or a wrong !!tag
        raise ValueError("holds a value that YAML cannot read; put it in quotes") from None
    if len(documents) > 1:
        raise ValueError("holds several YAML documents; remove the `---` between them")
    model = PolicyFile.model_validate(documents[0] if documents else {})
    # Leave out empty values: a Go client's next update would drop them, and then own the field.
    explicit = placement_in(model.model_dump(by_alias=True, exclude_defaults=True))
    namespace, _, name = (model.inherit_from or "").partition("/")
    deployment = Ref(DEPLOYMENT, namespace, name) if name else None
    return Policy(explicit, tuple(model.architectures), deployment)


def _check_structure(pending: list[yaml.Node]) -> None:
    """The library would keep the last of two equal keys in silence, and expand any alias."""
    seen = 0
    while pending:
        node, seen = pending.pop(), seen + 1
        if seen + len(pending) > MAX_VALUES:
            raise ValueError(f"expands to over {MAX_VALUES} values, too many to be a policy")
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            keys = set()
            for key, value in node.value:
                line = f"line {key.start_mark.line + 1}"
                if not isinstance(key, yaml.ScalarNode):
                    raise ValueError(f"{line}: a key must be text; is a {{{{ template }}}} left?")
                if key.value in keys:
                    raise ValueError(f"{line}: {key.value[:80]!r} is given twice; keep one")
                keys.add(key.value)
                pending.append(value)


def _explain_syntax(error: yaml.MarkedYAMLError) -> str:
    problem = f"not valid YAML: {', '.join(filter(None, [error.context, error.problem]))}"
    if not error.problem_mark:
        return problem
    text = error.problem_mark.buffer or ""
    invisible = [name for character, name in _FALSE_SPACES.items() if character in text]
    advice = f"; replace the file's {' and '.join(invisible)} with spaces" if invisible else ""
    return f"line {error.problem_mark.line + 1}: {problem}{advice}"


def _explain(error: Mapping[str, Any]) -> str:
    steps = (
        f"[{step}]" if isinstance(step, int) else f".{repr(step)[1:-1][:80]}"
        for step in error["loc"]
        if step != "[key]"
    )
    key = "".join(steps).removeprefix(".")
    return f"{key}: {_advice(error)}" if key else _advice(error)


def _advice(error: Mapping[str, Any]) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "literal_error":
        expected = error["ctx"]["expected"].replace(" or ''", "")
        return f"{str(error['input'])[:80]!r} is not allowed; use one of {expected}"
    if error["type"] == "string_type":
        match error["input"]:
            case None:
                return 'has no value; write "" for an empty one'
            case list() | dict():
                return "must be one piece of text, not a list or a mapping"
            case bool():
                return 'YAML reads this as a boolean; put it in quotes, as in "true"'
        return "YAML reads this as a number or a date; put it in quotes"
    return _ADVICE.get(error["type"], error["msg"])
