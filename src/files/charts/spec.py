"""A Vega-Lite spec, checked. Vega-Lite itself takes a wrong field in silence, and draws an empty or a wrong chart."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ...wire.file_jobs.outcome import FileJobError
from ...wire.file_jobs.tables import Reading

Node = dict[str, Any]

FETCHES = "A chart fetches nothing, so its spec can have no `url` and no image. Give the table as `data`."

_MARKS = (
    *("arc", "area", "bar", "boxplot", "circle", "errorband", "errorbar", "geoshape"),
    *("line", "point", "rect", "rule", "square", "text", "tick", "trail"),
)
_TABLE = "turnlog_table"
_NAMING_FIELDS = ("field", "groupby", "fold", "repeat", "density", "loess", "regression", "quantile")
_DEFAULT_OUTPUTS = {"fold": ("key", "value"), "density": ("value", "density"), "quantile": ("prob", "value")}
_IN_EXPRESSION = re.compile(r"""\bdatum(?:\.(\w+)|\[(['"])(.*?)\2\])""")
_NUMBERS = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT|U?INTEGER|DOUBLE|FLOAT|DECIMAL|BOOLEAN|DATE|TIMESTAMP")


class Spec:
    def __init__(self, text: str) -> None:
        try:
            self._root = json.loads(text)
            self._nodes = list(_nodes(self._root))
        except (ValueError, RecursionError) as error:
            raise FileJobError(f"The spec is not JSON: {error}.") from None
        if not isinstance(self._root, dict):
            raise FileJobError("The spec must be a JSON object, as Vega-Lite has it.")
        if any("url" in node or "image" in (node.get("mark"), node.get("type")) for node in self._nodes):
            raise FileJobError(FETCHES)
        for mark in (node["mark"] for node in self._nodes if "mark" in node):
            if (kind := mark.get("type", "bar") if isinstance(mark, dict) else mark) not in _MARKS:
                raise FileJobError(f"Vega-Lite has no mark {kind!r}. It has: {', '.join(_MARKS)}.")

    def possible_columns(self) -> set[str]:
        """Every word that could name one."""
        texts = [text for node in self._nodes for value in node.values() for text in _strings(value)]
        named = (found[1] or found[3] for text in texts for found in _IN_EXPRESSION.finditer(text))
        return {*named, *(name for text in texts for name in _readings(text))} - {""}

    def check_fields(self, reading: Reading, path: str) -> None:
        types, made = {column.name: column.type for column in reading.columns}, set(self._made_fields())
        if not any("pivot" in node for node in self._nodes):  # which makes fields of the table's values
            for field in self._used_fields():
                if not _readings(field) & {*types, *made}:
                    raise FileJobError(f"{path} has no column {field!r}. It has {reading}.")
        for field in self.fields_of_type("quantitative") - made:
            if field in types and not _NUMBERS.match(types[field]):
                raise FileJobError(
                    f"The column {field!r} of {path} is not numbers, so it cannot be quantitative. "
                    'Use "nominal", or give it the type `number` in the `columns` of `data`.'
                )

    def fields_of_type(self, kind: str) -> set[str]:
        return {
            node["field"].replace("\\", "")
            for node in self._nodes
            if node.get("type") == kind
            and isinstance(node.get("field"), str)
            and node.get("aggregate") not in ("count", "distinct", "valid", "missing")
        }

    def over(self, rows: list[Node], columns: list[str]) -> Node:
        """The spec with the table as its data."""
        datasets = self._root.get("datasets")
        datasets = datasets if isinstance(datasets, dict) else {}
        for node in self._nodes:
            if isinstance(data := node.get("data"), dict) and [*data] == ["name"] and str(data["name"]) not in datasets:
                data["name"] = _TABLE
            if isinstance(encoding := node.get("encoding"), dict):
                for channel in encoding.values():
                    if isinstance(channel, dict) and channel.get("field") in columns:
                        _spell_out(channel)
        return {**self._root, "data": {"name": _TABLE}, "datasets": {**datasets, _TABLE: rows}}

    def _used_fields(self) -> Iterator[str]:
        for node in self._nodes:
            for key in _NAMING_FIELDS:
                yield from _strings(node.get(key))
            for expression in _strings([node.get("calculate"), node.get("filter")]):
                yield from (found[1] or found[3] for found in _IN_EXPRESSION.finditer(expression))

    def _made_fields(self) -> Iterator[str]:
        for node in self._nodes:
            for name in _strings(node.get("as")):
                yield from (name, f"{name}_end")
            for transform in _DEFAULT_OUTPUTS.keys() & node.keys():
                yield from _DEFAULT_OUTPUTS[transform]
            if "sequence" in node or "values" in node:
                yield "data"
            datasets = node.get("datasets")
            for rows in (node.get("values"), *(datasets.values() if isinstance(datasets, dict) else ())):
                yield from (key for row in _nodes(rows) for key in row)


def _readings(field: str) -> set[str]:
    """The columns that a field can mean: as written, without its escapes, or as the start of a path."""
    return {field, field.replace("\\", ""), re.split(r"[.\[]", field)[0]}


def _spell_out(channel: Node) -> None:
    """Vega-Lite would read a column such as `Price incl. VAT` as a path into an object."""
    name = channel["field"]
    if (escaped := re.sub(r"""([.\[\]'"])""", r"\\\1", name)) != name:
        channel["field"] = escaped
        channel.setdefault("title", f"{channel['aggregate']} of {name}" if "aggregate" in channel else name)


def _nodes(value: object) -> Iterator[Node]:
    """Every object of the spec, but not the rows of data that it holds."""
    if isinstance(value, dict):
        yield value
        value = [inner for key, inner in value.items() if key not in ("values", "datasets", "usermeta")]
    if isinstance(value, list):
        for inner in value:
            yield from _nodes(inner)


def _strings(value: object) -> list[str]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]
