"""Running one query in a thread of its own, within a time limit."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from ...formats.rows import Row
from ...storage.home import Home
from ...wire.sources import Source
from ..text import well_formed
from . import postgres, sqlite
from .query import Answer, Consumer, QueryStopper, SourceError, T, TooSlow

_STOP_SECONDS = 3  # a server that no longer answers must not hold up the run


@dataclass(frozen=True)
class Database:
    dialect: str
    tables_sql: str
    query: Callable[[Source, Home, str, float, QueryStopper], AbstractContextManager[Answer]]


DATABASES = {
    "sqlite": Database("SQLite", sqlite.TABLES_SQL, sqlite.query),
    "postgres": Database("PostgreSQL", postgres.TABLES_SQL, postgres.query),
}


async def read(source: Source, home: Home, sql: str, seconds: float, consume: Consumer[T]) -> T:
    """Give `consume` the headings and the rows, which are fetched as it asks for them.

    Raises SourceError. Running out of time and being cancelled both stop the query in the database.
    """
    if "\0" in sql:
        raise SourceError("The SQL holds a NUL character. Remove it.")
    stopper = QueryStopper()
    outcome: Future[T] = Future()

    def until_stopped(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            stopper.check()
            yield row

    def work() -> None:
        try:
            with DATABASES[source.kind].query(source, home, well_formed(sql), seconds, stopper) as (columns, rows):
                result = consume(columns, until_stopped(rows))
            outcome.set_result(result)
        except BaseException as error:
            outcome.set_exception(error)

    done = asyncio.wrap_future(outcome)
    done.add_done_callback(asyncio.Future.exception)  # nobody else reads the error of a stopped query
    threading.Thread(target=work, name="source query", daemon=True).start()
    try:
        await asyncio.wait([done], timeout=seconds)
        if not done.done():
            raise TooSlow(seconds)
        return done.result()
    finally:
        await _stop(stopper, done)


async def _stop(stopper: QueryStopper, done: asyncio.Future[Any]) -> None:
    stopper.requested.set()
    loop = asyncio.get_running_loop()
    deadline = loop.time() + _STOP_SECONDS
    # An interrupt that arrives between two statements is lost, so it is repeated.
    while not done.done() and loop.time() < deadline:
        await asyncio.to_thread(stopper.interrupt)
        await asyncio.wait([done], timeout=0.1)
