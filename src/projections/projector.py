"""All views together: applying an event to them, and building them again from the log."""

import hashlib
import sqlite3
from collections.abc import Iterable
from typing import Any, Literal

from ..events.base import Event
from ..events.catalog import EVENTS
from ..modules import defined_in
from ..storage import log, texts
from ..storage.database import Db, table_names
from ..storage.log import Record, Stamp
from ..wire.errors import Damaged
from .view import Handler, View, scalar

VIEWS = defined_in(__package__, View)

# Raise it when a handler changes what it writes. A change to a table or an index is noticed without that.
HANDLERS_VERSION = 1

CACHE_KIB = 2000  # SQLite's default
REPLAY_CACHE_KIB = 64_000

TABLES = {name: columns for view in VIEWS for name, columns in view.tables.items()}
_CITATIONS = [column.split(".") for view in VIEWS for column in view.texts]
_INDEXES = [index for view in VIEWS for index in view.indexes]
_SCHEMA = [*TABLES, *TABLES.values(), *_INDEXES]
_VERSION = hashlib.sha256(repr((HANDLERS_VERSION, [statement.split() for statement in _SCHEMA])).encode()).hexdigest()
_HANDLERS: dict[type[Event], list[Handler[Any]]] = {
    kind: [handler for view in VIEWS for handled, handler in view.handlers if issubclass(kind, handled)]
    for kind in EVENTS.values()
}


def project(db: Db, event: Event, stamp: Stamp) -> None:
    for handler in _HANDLERS[type(event)]:
        handler(db, event, stamp)


def replay(db: Db, records: Iterable[Record], *, scratch: bool = False) -> None:
    """Replace every view with what these events give: the stored ones, or else temporary ones that hide them."""
    schema: Literal["main", "temp"] = "temp" if scratch else "main"
    start_empty(db, schema)
    db.execute(f"PRAGMA {schema}.cache_size = -{REPLAY_CACHE_KIB}")
    apply(db, records)
    _index(db)
    db.execute(f"PRAGMA {schema}.cache_size = -{CACHE_KIB}")


def start_empty(db: Db, schema: Literal["main", "temp"]) -> None:
    db.execute(f"CREATE TABLE IF NOT EXISTS {schema}.views (name TEXT PRIMARY KEY, version TEXT NOT NULL)")
    for name in {*TABLES, *(name for (name,) in db.execute(f"SELECT name FROM {schema}.views").fetchall())}:
        db.execute(f'DROP TABLE IF EXISTS {schema}."{name}"')
    db.execute(f"DELETE FROM {schema}.views")
    db.executemany(f"INSERT INTO {schema}.views VALUES (?, ?)", [(name, _VERSION) for name in TABLES])
    for name, columns in TABLES.items():
        db.execute(f"CREATE TABLE {schema}.{name} ({columns})")


def apply(db: Db, records: Iterable[Record]) -> None:
    for position, _, _, topic, state, _ in records:
        try:
            payload = log.DECODERS[topic](state)
            project(db, payload.data, Stamp(position, payload.at, payload.actor))
        except (KeyError, ValueError, OverflowError, sqlite3.IntegrityError) as error:
            raise Damaged(f"Event {position} ({topic}) cannot be replayed: {error}. Run `turnlog verify`.") from None


def store_scratch(db: Db) -> None:
    """Put the temporary views in the place of the stored ones."""
    start_empty(db, "main")
    for name in TABLES:
        db.execute(f"INSERT INTO main.{name} SELECT * FROM temp.{name}")
        db.execute(f"DROP TABLE temp.{name}")
    db.execute("DROP TABLE temp.views")
    _index(db)


def _index(db: Db) -> None:
    """Indexes come last, because sorting once is quicker than keeping them up to date."""
    for index in _INDEXES:
        db.execute(f"CREATE {index}")


def are_current(db: Db) -> bool:
    present = table_names(db)
    return present >= {"views", *TABLES} and scalar(db, "SELECT version FROM main.views") == _VERSION


def are_of_another_release(db: Db) -> bool:
    return "views" in table_names(db) and scalar(db, "SELECT version FROM main.views") not in (None, _VERSION)


def definition(db: Db, schema: str, table: str) -> list[list[str]]:
    query = f"SELECT sql FROM {schema}.sqlite_master WHERE tbl_name = ? AND sql IS NOT NULL ORDER BY name"
    return [sql.split() for (sql,) in db.execute(query, (table,))]


def differences(db: Db, table: str, most: int) -> list[str]:
    """The ids of the rows in which a stored view and its scratch replay differ."""
    columns = [name for _, name, *_ in db.execute(f"PRAGMA temp.table_info({table})")]
    key = next(name for name in columns if name != "position")
    only_in = "SELECT {key} FROM (SELECT * FROM {0}.{table} EXCEPT SELECT * FROM {1}.{table})"
    both = (only_in.format(*order, key=key, table=table) for order in (("main", "temp"), ("temp", "main")))
    return [str(found) for (found,) in db.execute(f"{' UNION '.join(both)} LIMIT {most}")]


def cited_texts(db: Db) -> list[str]:
    cited = (f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL" for table, column in _CITATIONS)
    return [text_id for (text_id,) in db.execute(" UNION ".join(cited))]


def erase_texts_when_uncited(db: Db) -> None:
    for table, column in _CITATIONS:
        texts.erase_when_uncited(db, table, column)
