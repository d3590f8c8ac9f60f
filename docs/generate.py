"""Writes the reference pages from the code. Run it with `make docs`; a test fails when they are out of date."""

import inspect
from pathlib import Path

from msgspec import inspect as types

from turnlog.events.catalog import EVENTS

FOLDER = Path(__file__).parent / "reference"


def _kind(kind: types.Type) -> str:
    match kind:
        case types.Metadata():
            return (kind.extra_json_schema or {}).get("title") or _kind(kind.type)
        case types.StructType():
            return "{" + ", ".join(f"{field.encode_name}: {_kind(field.type)}" for field in kind.fields) + "}"
        case types.UnionType():
            return " or ".join(map(_kind, kind.types))
        case types.CollectionType():
            return f"list of {_kind(kind.item_type)}"
        case types.LiteralType():
            return " or ".join(f"`{value}`" for value in kind.values)
    return {types.IntType: "integer", types.BoolType: "boolean", types.NoneType: "null"}.get(type(kind), "name")


def events() -> str:
    lines = [
        "# Event types",
        "",
        "Generated from the code by `make docs`. The fields are those of an event's `data`. A text id cites erasable",
        "text outside the log. Times are epoch milliseconds. An actor is `owner`, `system`, or a kind and an id, as in",
        "`device:ID` and `agent:ID`.",
    ]
    for topic, event in EVENTS.items():
        shape = types.type_info(event)
        stream = event(*["ID"] * len(shape.fields)).stream
        lines += ["", f"## {event.type}", "", inspect.getdoc(event), "", f"Topic `{topic}`, in stream `{stream}`."]
        lines += ["", "| Field | Holds |", "|---|---|"]
        lines += [f"| `{field.encode_name}` | {_kind(field.type)} |" for field in shape.fields]
    return "\n".join(lines) + "\n"


PAGES = {"events.md": events}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (FOLDER / name).write_text(page())
