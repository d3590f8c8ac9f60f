"""Refusing a PostgreSQL role that can do more than read. A read-only transaction does not limit what functions do."""

from __future__ import annotations

from itertools import count
from typing import TYPE_CHECKING

from ...formats.rows import Row
from .query import SourceError

if TYPE_CHECKING:
    from psycopg import Connection

READER = "turnlog_reader"

# A query can call set_config('role', ...), so every role counts that the login could become, inherited or not.
_POWERS = """
WITH reachable AS (
  SELECT oid, rolname, rolsuper, rolreplication FROM pg_catalog.pg_roles
  WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER') OR pg_catalog.pg_has_role(current_user, oid, 'MEMBER')
)
SELECT 1, 'is a superuser, or can become one' FROM reachable WHERE rolsuper
UNION ALL
SELECT 2, 'is a member of ' || rolname FROM reachable
WHERE rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend',
                  'pg_signal_autovacuum_worker')
UNION ALL
SELECT 3, 'may manage replication' FROM reachable WHERE rolreplication
UNION ALL
SELECT 4, 'may call ' || proname FROM reachable, pg_catalog.pg_proc f
WHERE proname IN ('pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'lo_import', 'lo_export', 'pg_reload_conf',
                  'pg_promote')
  AND pronamespace = 'pg_catalog'::regnamespace AND pg_catalog.has_function_privilege(reachable.oid, f.oid, 'EXECUTE')
ORDER BY 1, 2 LIMIT 1
"""
_DATABASE = "SELECT pg_catalog.quote_ident(pg_catalog.current_database())"
_SCHEMAS = """
SELECT pg_catalog.quote_ident(nspname) FROM pg_catalog.pg_namespace
WHERE nspname !~ '^(pg_|information_schema$)' AND pg_catalog.has_schema_privilege(oid, 'USAGE') ORDER BY 1
"""


def require_reader(db: Connection[Row], variable: str) -> None:
    if power := db.execute(_POWERS).fetchone():
        raise SourceError(
            f"The role in {variable} {power[1]!s}, so it can do more than read and is refused. "
            "Run this in that database as its administrator, with a password of your own. "
            f"Then put the new role in {variable} and restart the daemon.\n\n{_sql_for_reader(db)}"
        )


def _sql_for_reader(db: Connection[Row]) -> str:
    taken = {name for (name,) in db.execute("SELECT rolname FROM pg_catalog.pg_roles")}
    names = (READER if number == 1 else f"{READER}_{number}" for number in count(1))
    role = next(name for name in names if name not in taken)
    lines = [f"CREATE ROLE {role} LOGIN PASSWORD 'choose-one';"]
    lines += [f"GRANT CONNECT ON DATABASE {name!s} TO {role};" for (name,) in db.execute(_DATABASE)]
    for (schema,) in db.execute(_SCHEMAS):
        lines.append(f"GRANT USAGE ON SCHEMA {schema!s} TO {role};")
        lines.append(f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema!s} TO {role};")
    return "\n".join(lines)
