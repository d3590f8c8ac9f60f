"""A read-only query on a PostgreSQL server. psycopg is optional, so it is imported on first use."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from ...formats.rows import Heading, Row, Spelled
from ...storage.home import Home
from ...wire.limits import ROW_BYTES
from ...wire.sources import Source
from ..extras import missing_extra_message
from .postgres_role import require_reader
from .query import READ_ONLY, ROW_TOO_LARGE, Answer, QueryStopper, SourceError

if TYPE_CHECKING:
    from psycopg import Connection

TABLES_SQL = """
SELECT format('%s (%s)', c.oid::regclass,
              string_agg(format('%I %s', a.attname, format_type(a.atttypid, a.atttypmod)), ', ' ORDER BY a.attnum))
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND n.nspname !~ '^(pg_|information_schema$)'
  AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
GROUP BY c.oid ORDER BY 1
"""
_SETTINGS = """
SELECT set_config('default_transaction_read_only', 'on', true), set_config('statement_timeout', %s, true),
       set_config('DateStyle', 'ISO', true)
"""
_STILL_READ_ONLY = """
SELECT pg_catalog.current_setting('transaction_read_only'), pg_catalog.current_setting('default_transaction_read_only')
"""
_CONNECT_SECONDS = 5
_BATCH_ROWS = 1000
_COMMENT = r"--[^\r\n]*+|/\*.*?\*/"
_STRING_OR_NAME = r"""[eE]'(?:[^'\\]|\\.|'')*+'|'[^']*+'|(?P<tag>\$\w*+\$).*?(?P=tag)|\w[\w$]*+|"[^"]*+\""""
# The semicolon at a statement's end, or else something within which a semicolon ends nothing.
_TOKEN = re.compile(rf"(?P<end>;(?:[\s;]|{_COMMENT})*+\Z)|{_COMMENT}|{_STRING_OR_NAME}", re.DOTALL)
_NATIVE_TYPES = {"bool", "int2", "int4", "int8", "float4", "float8", "bytea"}
# By the type's id, which is the same on every server.
_SPELLED: dict[int, Spelled] = {1700: "decimal", 1082: "date", 1083: "time", 1114: "timestamp", 1184: "timestamptz"}
_NOT_A_PLAIN_QUERY = {"25001", "25006", "42601", "42P11", "0A000"}  # SQLSTATE codes
# libpq quotes pieces of the URL, and of a badly escaped password, so only these words of its message are passed on.
_CONNECT_CAUSES = (
    "password authentication failed",
    "no password supplied",
    "connection refused",
    "timeout expired",
    "failed to resolve host",
    "no pg_hba.conf entry",
    "too many",
    "certificate",
    "does not exist",
)


@contextmanager
def query(source: Source, home: Home, sql: str, seconds: float, stopper: QueryStopper) -> Iterator[Answer]:
    try:
        import psycopg
    except ImportError:
        raise SourceError(missing_extra_message("postgres")) from None

    def cancel() -> None:
        with suppress(psycopg.Error):
            db.cancel_safe(timeout=1)

    variable = source.url_env or ""
    url = os.environ.get(variable, "").strip()
    # Closed without a commit, so whatever the query did to the transaction is undone.
    with closing(_connect(variable, url)) as db, stopper.attached(cancel):
        secrets = [secret for secret in (url, db.info.password) if secret]
        try:
            db.read_only = True
            # The stopper comes first. This limit ends the query if the daemon dies.
            db.execute(_SETTINGS, [str(math.ceil((seconds + 1) * 1000))])
            require_reader(db, variable)
            stopper.check()
            # DECLARE takes one statement, and only a query. It runs nothing until a row is fetched.
            with db.cursor("asked") as asked:
                columns = asked.execute(sql.encode()).description or ()
                headings = [Heading(one.name, _SPELLED.get(one.type_code)) for one in columns]
            # Unlike a plain request, a binary one cannot hold a second statement.
            db.execute(f"DECLARE turnlog NO SCROLL CURSOR FOR {_bounded(sql, len(headings))}".encode(), binary=True)
            yield headings, _rows(db, stopper)
        except psycopg.Error as error:
            message = error.diag.message_primary or "The connection was lost"
            advice = READ_ONLY if error.sqlstate in _NOT_A_PLAIN_QUERY else error.diag.message_hint or ""
            text = f"{message}. {advice}".strip()
            for secret in secrets:
                text = text.replace(secret, "[hidden]")
            raise SourceError(text) from None


def _connect(variable: str, url: str) -> Connection[Row]:
    import psycopg
    from psycopg.types.string import TextLoader

    if not url:
        raise SourceError(f"{variable} is not set. Set it to the database's URL where the daemon starts.")
    try:
        db = psycopg.connect(
            url, connect_timeout=_CONNECT_SECONDS, client_encoding="utf8", fallback_application_name="turnlog"
        )
    except psycopg.OperationalError as error:
        cause = next((f" ({cause})" for cause in _CONNECT_CAUSES if cause in str(error).lower()), "")
        raise SourceError(f"Cannot connect{cause}. Check the server, and the URL in {variable}.") from None
    except (psycopg.Error, ValueError):
        raise SourceError(f"{variable} is not a PostgreSQL URL. Percent-encode any special characters.") from None
    # The server's own spelling is exact, and covers what Python's types cannot hold, such as the date `infinity`.
    for info in db.adapters.types:
        if info.name not in _NATIVE_TYPES:
            db.adapters.register_loader(info.oid, TextLoader)
        if info.array_oid:
            db.adapters.register_loader(info.array_oid, TextLoader)
    return db


def _bounded(sql: str, columns: int) -> str:
    """libpq reads a row whole, so the server is to leave out one that is too large. A last column tells if it fits."""
    statement = _TOKEN.sub(lambda found: "" if found["end"] else found[0], sql)
    names = [f"c{number}" for number in range(columns)]
    size = " + ".join(["0::bigint", *(f"coalesce(octet_length({name}::text), 0)" for name in names)])
    shown = "".join(f"CASE WHEN fits THEN {name} END, " for name in names)
    # OFFSET keeps the server from working out a value again for each place that names it.
    return f"""SELECT {shown}fits FROM (
        SELECT *, {size} <= {ROW_BYTES} AS fits
        FROM (SELECT * FROM ({statement}\n) AS asked OFFSET 0) AS named{f"({', '.join(names)})" * bool(names)} OFFSET 0
    ) AS sized"""


def _rows(db: Connection[Row], stopper: QueryStopper) -> Iterator[Row]:
    """Batches start small, so that the server does little more than is read. Their rows arrive one by one."""
    count = 1
    while True:
        stopper.check()
        fetched = 0
        for row in db.cursor().stream(f"FETCH {count} FROM turnlog".encode()):
            if not row[-1]:
                raise SourceError(ROW_TOO_LARGE)
            fetched += 1
            yield row[:-1]
        if db.execute(_STILL_READ_ONLY).fetchone() != ("on", "on"):
            raise SourceError(f"The query tried to switch off read-only mode. {READ_ONLY}")
        if fetched < count:
            return
        count = min(count * 2, _BATCH_ROWS)
