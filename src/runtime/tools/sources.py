"""The tools that question an Agent's data sources."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from tempfile import TemporaryFile
from typing import Annotated

from msgspec import Meta, Struct

from ...events.base import agent_actor
from ...formats.media import is_binary
from ...formats.rows import Heading, Row, blob_as_hex
from ...services.background import jobs
from ...wire.file_jobs.queries import SaveRequest
from ...wire.limits import FILE_JOB_OUTPUT_BYTES, FILE_JOB_REPLY_BYTES, QUERY_BYTES, QUERY_ROWS, size_text
from ...wire.sources import Source
from ..sources.query import Consumer, SourceError, T
from ..sources.reading import DATABASES, read
from ..text import cut_end
from .query_answers import SaveAs, join_within_limit, json_rows, save_format, saved_note
from .tool import Output, Tool, ToolError, ToolUse, tool
from .workspace_jobs import run_on_files

QUERY_SECONDS = 10
SAVED_QUERY_SECONDS = 60


class SourceChoice(Struct, rename="camel", kw_only=True):
    source_id: Annotated[str | None, Meta(description="A source's name or id. Optional if there is one source")] = None


class Query(SourceChoice):
    sql: Annotated[str, Meta(description="One SELECT statement, in the source's dialect")]


class SavedQuery(Query):
    save_as: SaveAs = None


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
        tables = await _run_query(call, source, database.tables_sql, QUERY_SECONDS, _definitions)
        return Output(f"{source.name} ({database.dialect})\n{tables or 'There are no tables here.'}")

    @tool(SavedQuery)
    async def query_source(call: ToolUse, query: SavedQuery) -> Output:
        """Run a read-only SQL query on a data source. Gives the column names, then each row, as JSON arrays."""
        if query.save_as:
            return Output(await _save(call, chosen(query), query.sql, query.save_as))
        return Output(await _run_query(call, chosen(query), query.sql, QUERY_SECONDS, json_rows))

    @tool(Export)
    async def start_export(call: ToolUse, export: Export) -> Output:
        """Write a query's whole result to a CSV file, in the background. A later turn tells you when it is done."""
        call.workspace.check(export.path)
        if is_binary(export.path):
            raise ToolError(f"An export is CSV, so it cannot be {export.path}. Use the saveAs of query_source.")
        actor, source = agent_actor(call.run.agent_id), chosen(export)
        await call.store.write(actor, jobs.start, call.run.id, source.id, export.sql, export.path)
        return Output(f"The export to {export.path} has started. End this turn; another begins when it is done.")

    limits = f"At most {QUERY_ROWS} rows, {size_text(QUERY_BYTES)} and {QUERY_SECONDS:g} seconds, unless it is saved."
    return [
        replace(describe_source, description=f"{describe_source.description} Sources: {names}."),
        replace(query_source, description=f"{query_source.description} {limits} Sources: {names}."),
        start_export,
    ]


async def _run_query(call: ToolUse, source: Source, sql: str, seconds: float, consume: Consumer[T]) -> T:
    try:
        return await read(source, call.store.home, sql, seconds, consume)
    except SourceError as error:
        raise ToolError(cut_end(f"Source {source.name}: {error}", QUERY_BYTES)) from None


async def _save(call: ToolUse, source: Source, sql: str, path: str) -> str:
    save_as = save_format(path)
    call.workspace.check(path)
    with TemporaryFile(dir=call.store.home.staging) as spool:

        def spool_rows(headings: list[Heading], rows: Iterator[Row]) -> tuple[SaveRequest, str]:
            head, count = [], 0
            for count, row in enumerate(rows, 1):
                if count <= QUERY_ROWS + 1 and spool.tell() <= FILE_JOB_REPLY_BYTES:
                    head.append(row)
                spool.write(json.dumps(list(map(blob_as_hex, row)), ensure_ascii=False).encode() + b"\n")
                if spool.tell() > FILE_JOB_OUTPUT_BYTES:
                    raise SourceError(f"The result is over {size_text(FILE_JOB_OUTPUT_BYTES)}. Use start_export.")
            spool.seek(0)
            return SaveRequest(headings, count, save_as), json_rows(headings, head)

        request, shown = await _run_query(call, source, sql, SAVED_QUERY_SECONDS, spool_rows)
        return f"{saved_note(path, await run_on_files(call, 'save', request, int, [spool], path))}\n{shown}"


def _definitions(_headings: list[Heading], rows: Iterator[Row]) -> str:
    return join_within_limit((str(row[0]) for row in rows), "Query the database's catalog for the other tables.")
