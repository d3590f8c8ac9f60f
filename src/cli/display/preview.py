"""Printing a file's preview."""

import sys

from ...formats.text_files import decode_text
from ..exits import UsageError
from .output import write


def print_preview(data: bytes, mime_type: str) -> None:
    if not mime_type.startswith("image/"):
        text = decode_text(data)
        write(text.removesuffix("\n") + "\n" if text else "")
    elif sys.stdout.isatty():
        raise UsageError(f"A terminal cannot show {mime_type}. Send it to a file: add `> FILE`.")
    else:
        sys.stdout.buffer.write(data)
