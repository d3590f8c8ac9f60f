"""How a view is declared."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from ..events.base import Event
from ..storage.database import Db
from ..storage.log import Stamp

E = TypeVar("E", bound=Event)
Handler = Callable[[Db, E, Stamp], None]


class View:
    """Tables that events alone fill: a handler reads no clock, setting, file or blob.

    `tables` maps each name to its columns. `texts` are the columns, as `table.column`, that cite erasable text: a
    text is erased when its id leaves its column. A replay makes `indexes` last, so one that a handler needs is a
    UNIQUE constraint of its table instead. Views are applied in no set order.
    """

    def __init__(self, tables: dict[str, str], indexes: tuple[str, ...] = (), texts: tuple[str, ...] = ()) -> None:
        self.tables = tables
        self.indexes = indexes
        self.texts = texts
        self.handlers: list[tuple[type[Event], Handler[Any]]] = []

    def on(self, *kinds: type[Event]) -> Callable[[Handler[E]], Handler[E]]:
        """Register a handler, which is called with each event of these classes or their subclasses."""

        def register(handler: Handler[E]) -> Handler[E]:
            self.handlers += [(kind, handler) for kind in kinds]
            return handler

        return register

    def delete_on(self, kind: type[Event], field: str, *tables: str) -> None:
        """On such an event, delete the rows whose column `field` equals the event's field of that name."""

        def delete(db: Db, event: Event, stamp: Stamp) -> None:
            for table in tables:
                db.execute(f"DELETE FROM {table} WHERE {field} = ?", (getattr(event, field),))

        self.handlers.append((kind, delete))


def to_json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()


def matching(**columns: object) -> tuple[str, list[object]]:
    """A condition and its values, for the filters that were given."""
    given = {column: value for column, value in columns.items() if value is not None}
    return " AND ".join([f"{column} = ?" for column in given]) or "1 = 1", list(given.values())


def scalar(db: Db, query: str, *values: object) -> Any:
    """The first value of the first row, or None."""
    row = db.execute(query, values).fetchone()
    return row[0] if row else None
