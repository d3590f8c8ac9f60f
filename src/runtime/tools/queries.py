"""The tool that runs SQL over files of the workspace."""

from collections import Counter
from typing import Annotated

from msgspec import Meta, Struct

from ...wire.file_jobs.queries import NamedTable, QueryReply, QueryRequest
from ...wire.limits import QUERY_FILES
from ..text import well_formed
from .query_answers import SaveAs, json_rows, save_format, saved_note
from .tool import Output, ToolError, ToolUse, tool
from .workspace_jobs import run_on_files


class FileQuery(Struct, rename="camel", forbid_unknown_fields=True):
    sql: Annotated[str, Meta(description="One SELECT statement, in DuckDB's dialect")]
    files: Annotated[list[NamedTable], Meta(max_length=QUERY_FILES)]
    save_as: SaveAs = None


@tool(FileQuery)
async def query_files(call: ToolUse, query: FileQuery) -> Output:
    """Run SQL over CSV, TSV, spreadsheet, JSON and Parquet files, each as a table. Gives how each file was read, then
    the column names and the first rows as JSON arrays. A file needs only name and path, unless it is read wrongly."""
    for name, count in Counter(file.name.lower() for file in query.files).items():
        if count > 1:
            raise ToolError(f"{count} files have the name {name!r}. Give each a name of its own.")
    save_as = query.save_as or None
    request = QueryRequest(well_formed(query.sql), query.files, save_format(save_as) if save_as else None)
    reply = await run_on_files(call, "query", request, QueryReply, [file.path for file in query.files], save_as)
    lines = [
        f"Read {file.path}{'' if file.name == file.path else f' as {file.name}'}: {reading}."
        for file, reading in zip(query.files, reply.readings, strict=True)
    ]
    if save_as and reply.saved is not None:
        lines.append(saved_note(save_as, reply.saved))
    return Output("\n".join([*lines, json_rows(reply.headings, reply.head)]))
