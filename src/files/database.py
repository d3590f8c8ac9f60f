"""DuckDB, kept within the child's memory and from all but the tables that it was given."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from ..wire.file_jobs.outcome import FileJobError
from ..wire.limits import FILE_JOB_MEMORY_BYTES

THREADS = 4
ERROR_CHARACTERS = 2000

ONLY_SELECT = (
    "Send one SELECT statement. It reads the tables in `files` and nothing else, and `saveAs` writes its result."
)


def connect() -> DuckDBPyConnection:
    return duckdb.connect(
        config={
            "memory_limit": f"{FILE_JOB_MEMORY_BYTES * 3 // 4}B",  # the rest is for Python and the readers
            "threads": min(THREADS, os.cpu_count() or 1),
            "temp_directory": "",  # SQL could reach one even after the lock
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_persistent_secrets": False,
            "python_enable_replacements": False,
        }
    )


def select(db: DuckDBPyConnection, sql: str) -> DuckDBPyRelation:
    """Lock `db` for good, and prepare a query that someone else wrote."""
    db.execute("SET enable_external_access = false; SET lock_configuration = true")
    db.execute("BEGIN TRANSACTION READ ONLY")  # a SELECT can hold an INSERT, in its WITH
    kinds = [] if "\0" in sql else [statement.type.name for statement in db.extract_statements(sql)]
    if kinds not in (["SELECT"], ["MULTI"]) or (result := db.sql(sql)) is None:  # a PIVOT is MULTI
        raise FileJobError(ONLY_SELECT)
    return result


@contextmanager
def errors_explained() -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except (duckdb.PermissionException, duckdb.TransactionException):
        raise FileJobError(ONLY_SELECT) from None
    except duckdb.Error as error:
        raise FileJobError(str(error)[:ERROR_CHARACTERS]) from None
