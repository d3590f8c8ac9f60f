"""Which results can be shown in place. Nothing that a browser would run or load from is among them."""

from typing import IO

from ...formats.media import image_type, mime_type
from ...storage.database import Db
from ...storage.home import Home
from ...wire.errors import PreviewUnsupported
from ...wire.limits import IMAGE_PREVIEW_BYTES, TEXT_PREVIEW_BYTES, size_text
from ...wire.results import Result
from .results import checked_copy, kept

TEXTS = ("text/plain", "text/markdown", "text/csv", "application/json")
IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
WORKBOOKS = tuple(map(mime_type, ("a.xlsx", "a.xls", "a.ods")))
_SIGNATURE_BYTES = 12


def of_result(db: Db, home: Home, result_id: str) -> tuple[Result, IO[bytes], str]:
    return of(db, home, kept(db, result_id))


def of(db: Db, home: Home, result: Result) -> tuple[Result, IO[bytes], str]:
    """The receipt, the checked bytes, and the type of their preview."""
    if result.mime_type not in (*TEXTS, *IMAGES, *WORKBOOKS):
        raise PreviewUnsupported(f"Files of type {result.mime_type} have no preview. Download it instead.")
    is_image = result.mime_type in IMAGES
    most = IMAGE_PREVIEW_BYTES if is_image else TEXT_PREVIEW_BYTES
    if result.byte_length > most and result.mime_type not in WORKBOOKS:
        raise PreviewUnsupported(f"Previews of this type stop at {size_text(most)}. Download it instead.")
    file = checked_copy(db, home, result)
    if is_image and image_type(file.read(_SIGNATURE_BYTES)) != result.mime_type:
        file.close()
        raise PreviewUnsupported(f"{result.name} is not the image that its name says. Download it instead.")
    file.seek(0)
    return result, file, result.mime_type if is_image else "text/plain; charset=utf-8"
