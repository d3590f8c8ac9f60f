"""What a preview shows of a file that `services/results/previews.py` has let through."""

import asyncio
import io
from typing import IO

from rich.cells import cell_len

from ..formats.text_files import decode_text
from ..services.results.previews import IMAGES, WORKBOOKS
from ..storage.home import Home
from ..wire.errors import PreviewUnsupported
from ..wire.file_jobs.documents import PreviewTables, ShownTable, ShownTables
from ..wire.file_jobs.outcome import FileJobError
from ..wire.results import Result
from .programs.file_jobs import run_job

ALIGNED_CELLS = 40  # a wider value pushes its own row along, and not every row


async def as_sent(home: Home, result: Result, file: IO[bytes]) -> IO[bytes]:
    """An image as it is, and anything else as UTF-8 text. It takes the file over."""
    if result.mime_type in IMAGES:
        return file
    with file:
        if result.mime_type in WORKBOOKS:
            return io.BytesIO(await asyncio.to_thread(_as_text, await tables_in(home, result, file)))
        return io.BytesIO(await asyncio.to_thread(_as_utf8, file.read()))


async def tables_in(home: Home, result: Result, file: IO[bytes]) -> ShownTables:
    request = PreviewTables(result.name, result.mime_type in WORKBOOKS)
    try:
        return await run_job(home, "preview_tables", request, ShownTables, [file])
    except FileJobError as error:
        raise PreviewUnsupported(f"There is no preview. {error}") from None


def _as_utf8(data: bytes) -> bytes:
    """UTF-8 is sent byte for byte, with its mark if it has one."""
    try:
        return data.decode().encode()
    except UnicodeDecodeError:
        return decode_text(data).encode()


def _as_text(shown: ShownTables) -> bytes:
    parts = [_aligned(table) for table in shown.tables]
    if shown.sheets_left_out:
        parts.append(f"[Sheets that are not shown: {shown.sheets_left_out}. Download the file for all of them.]\n")
    return "\n".join(parts).encode()


def _aligned(table: ShownTable) -> str:
    rows = [[" ".join(cell.split()) for cell in row] for row in table.rows]
    widths = [min(ALIGNED_CELLS, max(map(cell_len, column))) for column in zip(*rows, strict=True)]
    lines = [
        " | ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
    if table.is_cut:
        lines.append("[This is only its start. Download the file for all of it.]")
    return "\n".join([f"Sheet: {table.sheet}", *(lines or ["[Empty]"]), ""])
