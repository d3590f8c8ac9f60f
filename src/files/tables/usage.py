"""Which columns a query can use."""

import json
from typing import Any

from duckdb import DuckDBPyConnection

from .sql import literal, one_row

_REACH_ALL = {"STAR", "POSITIONAL_REFERENCE", "NATURAL", "PIVOT", "SHOW_REF", "TABLE_FUNCTION"}


def names_in(db: DuckDBPyConnection, sql: str | None) -> set[str] | None:
    """The names in a query, in lower case; None if it may use columns without naming them, as `*` does."""
    if sql is None:
        return None
    nodes: list[dict[str, Any]] = []
    json.loads(one_row(db, f"SELECT json_serialize_sql({literal(sql)})")[0], object_hook=nodes.append)
    names, tables = set(), set()
    for node in nodes:
        kinds = {str(node.get(key)) for key in ("type", "class", "ref_type")}
        if node.get("error") or node.get("column_name_alias") or kinds & _REACH_ALL:
            return None
        names |= {name.lower() for name in [*node.get("column_names", ())[-1:], *node.get("using_columns", ())]}
        if "BASE_TABLE" in kinds:
            tables |= {str(node.get(key)).lower() for key in ("table_name", "alias")}
    if names & tables:  # a table's name stands for its whole row
        return None
    return names | {name.lower() for node in nodes for name in node.get("column_names", ())}
