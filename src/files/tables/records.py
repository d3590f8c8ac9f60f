"""JSON and Parquet files, which name their columns themselves."""

from typing import BinaryIO

from duckdb import DuckDBPyConnection

from .delimited import text_of
from .grid import scratch_file
from .sql import identifier, one_row

LONGEST_JSON_VALUE_BYTES = 2**28


def store_parquet(db: DuckDBPyConnection, table: str, file: BinaryIO, used: set[str] | None) -> None:
    file.seek(0)
    source = f"read_parquet('/dev/fd/{file.fileno()}')"
    names = [identifier(name) for name in db.sql(f"FROM {source}").columns if used is None or name.lower() in used]
    db.execute(f"CREATE TABLE {table} AS SELECT {', '.join(names) or '*'} FROM {source}")


def store_json(db: DuckDBPyConnection, table: str, data: bytes, encoding: str | None) -> list[str]:
    """Keep a list of records, lines of them, or the one list in an object. Return notes."""
    longest = min(len(data) * 3 + 2**20, LONGEST_JSON_VALUE_BYTES)  # DuckDB sets this much memory aside
    with scratch_file([text_of(data, encoding)]) as path:
        # Left to itself, DuckDB would guess the order of day and month.
        db.execute(
            f"CREATE TABLE {table} AS FROM read_json('{path}', sample_size=-1, dateformat='%Y-%m-%d', "
            f"timestampformat='%Y-%m-%d %H:%M:%S', maximum_object_size={longest})"
        )
    stored = db.sql(f"FROM {table}")
    kinds = zip(stored.columns, map(str, stored.types), strict=True)
    lists = [name for name, kind in kinds if kind.startswith("STRUCT") and kind.endswith("[]")]
    is_wrapped = len(lists) == 1 and not data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
    if not is_wrapped or one_row(db, f"SELECT count(*) FROM {table}") != (1,):
        return []
    db.execute(f"CREATE OR REPLACE TABLE {table} AS SELECT unnest({identifier(lists[0])}, max_depth := 2) FROM {table}")
    return [f"the records in {lists[0]!r}"]
