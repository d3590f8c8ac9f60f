"""A tool's schema as providers take it: one object, with no choice or condition at its top."""

import json
import re
from typing import Any

Schema = dict[str, Any]

_COMBINERS = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_TOP = (*_COMBINERS, "$ref", "not", "enum", "const")
_REFERENCE_INTO_BRANCH = re.compile(r'("\$ref": "#/)(allOf|anyOf|oneOf)/')


def as_one_object(schema: Schema) -> tuple[Schema, str]:
    """A schema that takes all that `schema` does, and a sentence with the rule that it lost. The server checks that."""
    rule = {key: schema[key] for key in _REFUSED_AT_TOP if key in schema}
    if not rule:
        return {"type": "object", "properties": {}, **schema}, ""
    choices, required = _fields(schema, schema, {})
    flat = {key: value for key, value in schema.items() if key not in (*rule, "discriminator")}
    properties = {name: forms[0] if len(forms) == 1 else {"anyOf": forms} for name, forms in choices.items()}
    flat |= {"type": "object", "properties": properties, "required": sorted(required)}
    if _REFERENCE_INTO_BRANCH.search(json.dumps(flat)):
        moved = {f"{key}_{at}": branch for key in _COMBINERS for at, branch in enumerate(_typed(schema, key, list))}
        flat["$defs"] = _typed(flat, "$defs", dict) | moved
        flat = json.loads(_REFERENCE_INTO_BRANCH.sub(r"\1$defs/\2_", json.dumps(flat)))
    return flat, f"The arguments must also match this JSON Schema: {json.dumps(rule, ensure_ascii=False)}"


_Fields = tuple[dict[str, list[Any]], set[str]]


def _fields(schema: Any, root: Schema, followed: dict[str, _Fields]) -> _Fields:
    """The forms that each property has in any branch, and the properties that are always required."""
    choices = {name: [form] for name, form in _typed(schema, "properties", dict).items()}
    required = set(map(str, _typed(schema, "required", list)))
    parts = [_fields(branch, root, followed) for branch in _typed(schema, "allOf", list)]
    if reference := _typed(schema, "$ref", str):
        if reference not in followed:
            followed[reference] = {}, set()  # it may lead back to itself
            followed[reference] = _fields(_target(reference, root), root, followed)
        parts.append(followed[reference])
    required = required.union(*(needed for _, needed in parts))
    for key in ("anyOf", "oneOf"):
        if branches := [_fields(branch, root, followed) for branch in _typed(schema, key, list)]:
            required |= set.intersection(*(needed for _, needed in branches))
            parts += branches
    for found, _ in parts:
        for name, forms in found.items():
            choices.setdefault(name, []).extend(forms)
    return {name: list({repr(form): form for form in forms}.values()) for name, forms in choices.items()}, required


def _target(reference: str, root: Schema) -> Any:
    found: Any = root if reference.startswith("#/") else None
    for step in reference.split("/")[1:]:
        found = _typed(found, step, dict)
    return found


def _typed(schema: Any, key: str, kind: type) -> Any:
    """A schema may be `true`, and nothing has checked its keywords. What is not of its kind counts as empty."""
    value = schema.get(key) if isinstance(schema, dict) else None
    return value if isinstance(value, kind) else kind()
