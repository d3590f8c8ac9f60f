"""Pieces of DuckDB SQL."""

from typing import Any

from duckdb import DuckDBPyConnection

from .cells import MISSING, SPACES, STORED


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + (name or "_").replace('"', '""') + '"'


def matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)})"


def trimmed(cell: str) -> str:
    edge = f"[{SPACES}{STORED}]+"
    # Most cells have no padding, and this test is cheaper than the replacement.
    padded = f"{cell} < '!' OR {cell} >= '\x7f' OR {cell}[-1] NOT BETWEEN '!' AND '~'"
    return f"CASE WHEN {padded} THEN nullif(regexp_replace({cell}, '^{edge}|{edge}$', '', 'g'), '') ELSE {cell} END"


def is_missing(cell: str) -> str:
    return matches(cell, f"[{SPACES}]*{MISSING}[{SPACES}]*")


def one_row(db: DuckDBPyConnection, query: str) -> tuple[Any, ...]:
    """The only row of a query; empty if it has none."""
    return next(iter(db.execute(query).fetchall()), ())
