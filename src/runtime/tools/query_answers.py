"""What the tools that run SQL share: how a result is shown, and what it can be saved as."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Annotated, get_args

from msgspec import Meta

from ...formats.phrases import counted
from ...formats.rows import Heading, Row, blob_as_hex
from ...wire.file_jobs.queries import SaveFormat
from ...wire.limits import QUERY_BYTES, QUERY_ROWS, size_text
from ..text import cut_end, utf8_size
from .tool import ToolError

_NOTE_BYTES = 200  # kept free for the line that says what was cut

SaveAs = Annotated[str | None, Meta(description="A .xlsx, .csv or .parquet file to write the whole result to")]


def save_format(path: str) -> SaveFormat:
    formats: tuple[SaveFormat, ...] = get_args(SaveFormat)
    for format in formats:
        if PurePosixPath(path).suffix.lower() == f".{format}":
            return format
    raise ToolError(f"saveAs writes .xlsx, .csv or .parquet, and {path!r} is none of them.")


def saved_note(path: str, rows: int) -> str:
    return f"Saved {counted(rows, 'row')}, the whole result, as {path}."


def json_rows(headings: Sequence[Heading], rows: Iterable[Row]) -> str:
    def lines() -> Iterator[str]:
        yield json.dumps([heading.name for heading in headings], ensure_ascii=False)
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

    return join_within_limit(lines(), "Ask for fewer rows or columns, or for part of a long value.")


def join_within_limit(lines: Iterator[str], advice: str) -> str:
    """Join lines, and read no more of them than fit."""
    kept, used = [], 0
    for line in lines:
        kept.append(line)
        used += utf8_size(line) + 1
        if used > QUERY_BYTES - _NOTE_BYTES:
            text = cut_end("\n".join(kept), QUERY_BYTES - _NOTE_BYTES - 2)
            return f"{text}\n[Cut at {size_text(QUERY_BYTES)}. {advice}]"
    return "\n".join(kept)
