"""The tools that question an Agent's data sources."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct

from ...events.base import agent_actor
from ...services.background import jobs
from ...wire.limits import KIB, size_text
from ...wire.sources import Source
from ..sources.query import Consumer, Row, SourceError, blob_as_hex
from ..sources.reading import DATABASES, read
from ..text import cut_end, utf8_size
from .tool import Output, Tool, ToolError, ToolUse, tool

QUERY_ROWS = 100
QUERY_BYTES = 16 * KIB
QUERY_SECONDS = 10
_NOTE_BYTES = 200  # kept free for the line that says what was cut


class SourceChoice(Struct, rename="camel", kw_only=True):
    source_id: Annotated[str | None, Meta(description="A source's name or id. Optional if there is one source")] = None


class Query(SourceChoice):
    sql: Annotated[str, Meta(description="One SELECT statement, in the source's dialect")]


class Export(Query):
    path: Annotated[str, Meta(description="The CSV file to write, relative to the workspace", max_length=1000)]


def source_tools(sources: Sequence[Source]) -> list[Tool]:
    """Tools that reach these sources and no other."""
    if not sources:
        return []
    names = ", ".join(f"{source.name} ({DATABASES[source.kind].dialect})" for source in sources)

    def chosen(choice: SourceChoice) -> Source:
        if not choice.source_id:
            if len(sources) > 1:
                raise ToolError(f"Choose a source with sourceId. This run has: {names}.")
            return sources[0]
        found = {s.name.casefold(): s for s in sources} | {s.id: s for s in sources}
        if choice.source_id.casefold() not in found:
            raise ToolError(f"This run has no source {choice.source_id!r}. It has: {names}.")
        return found[choice.source_id.casefold()]

    @tool(SourceChoice)
    async def describe_source(call: ToolUse, choice: SourceChoice) -> Output:
        """List the tables and views of a data source, with their columns."""
        source = chosen(choice)
        database = DATABASES[source.kind]
        tables = await _run_query(call, source, database.tables_sql, _definitions)
        return Output(f"{source.name} ({database.dialect})\n{tables or 'There are no tables here.'}")

    @tool(Query)
    async def query_source(call: ToolUse, query: Query) -> Output:
        """Run a read-only SQL query on a data source. Gives the column names, then each row, as JSON arrays."""
        return Output(await _run_query(call, chosen(query), query.sql, _json_rows))

    @tool(Export)
    async def start_export(call: ToolUse, export: Export) -> Output:
        """Write a query's whole result to a CSV file, in the background. A later turn tells you when it is done."""
        call.workspace.check(export.path)
        actor, source = agent_actor(call.run.agent_id), chosen(export)
        await call.store.write(actor, jobs.start, call.run.id, source.id, export.sql, export.path)
        return Output(f"The export to {export.path} has started. End this turn; another begins when it is done.")

    limits = f"At most {QUERY_ROWS} rows, {size_text(QUERY_BYTES)} and {QUERY_SECONDS:g} seconds."
    return [
        replace(describe_source, description=f"{describe_source.description} Sources: {names}."),
        replace(query_source, description=f"{query_source.description} {limits} Sources: {names}."),
        start_export,
    ]


async def _run_query(call: ToolUse, source: Source, sql: str, consume: Consumer[str]) -> str:
    try:
        return await read(source, call.store.home, sql, QUERY_SECONDS, consume)
    except SourceError as error:
        raise ToolError(cut_end(f"Source {source.name}: {error}", QUERY_BYTES)) from None


def _json_rows(columns: list[str], rows: Iterator[Row]) -> str:
    def lines() -> Iterator[str]:
        yield json.dumps(columns, ensure_ascii=False)
        count = 0
        for count, row in enumerate(rows, 1):
            if count > QUERY_ROWS:
                yield f"[Cut at {QUERY_ROWS} rows. There are more: filter, aggregate or use OFFSET.]"
                return
            # What lies beyond the limit is never shown, so it is not worth spelling out.
            values = [blob_as_hex(value[:QUERY_BYTES] if isinstance(value, str | bytes) else value) for value in row]
            yield json.dumps(values, ensure_ascii=False)
        if not count:
            yield "[No rows.]"

    return _join_within_limit(lines(), "Ask for fewer rows or columns, or for part of a long value.")


def _definitions(_columns: list[str], rows: Iterator[Row]) -> str:
    return _join_within_limit((str(row[0]) for row in rows), "Query the database's catalog for the other tables.")


def _join_within_limit(lines: Iterator[str], advice: str) -> str:
    """Join lines, and read no more of them than fit."""
    kept, used = [], 0
    for line in lines:
        kept.append(line)
        used += utf8_size(line) + 1
        if used > QUERY_BYTES - _NOTE_BYTES:
            text = cut_end("\n".join(kept), QUERY_BYTES - _NOTE_BYTES - 2)
            return f"{text}\n[Cut at {size_text(QUERY_BYTES)}. {advice}]"
    return "\n".join(kept)
