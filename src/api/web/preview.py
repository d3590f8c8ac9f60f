"""What `preview.html` shows of a file, saved or held."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import IO, NamedTuple

from markupsafe import Markup

from ...formats.text_files import decode_text
from ...runtime.previews import tables_in
from ...services.results import previews
from ...storage.home import Home
from ...wire.errors import IntegrityFailed, PreviewUnsupported, ResultDeleted
from ...wire.file_jobs.documents import ShownTables
from ...wire.results import Result
from .rendering import markdown


class Preview(NamedTuple):
    """Text, which may be `formatted` too, tables, the reason why there is none, or else an image."""

    text: str | None = None
    shown: ShownTables | None = None
    problem: str | None = None
    formatted: Markup | None = None


async def preview_of(home: Home, opening: Awaitable[tuple[Result, IO[bytes], str]]) -> Preview:
    try:
        result, file, _ = await opening
        with file:
            if result.mime_type in previews.IMAGES:
                return Preview()
            if result.mime_type in previews.WORKBOOKS:
                return Preview(shown=await tables_in(home, result, file))
            if result.mime_type == "text/csv" and result.byte_length:
                with suppress(PreviewUnsupported):  # it is still text, also without the extra `files`
                    return Preview(shown=await tables_in(home, result, file))
            file.seek(0)
            text = await asyncio.to_thread(decode_text, file.read())
            if result.mime_type == "text/markdown":
                return Preview(text, formatted=await asyncio.to_thread(markdown, text))
            return Preview(text)
    except (PreviewUnsupported, ResultDeleted, IntegrityFailed) as error:
        return Preview(problem=str(error))
