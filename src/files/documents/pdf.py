import ctypes
from collections.abc import Callable, Iterator
from typing import BinaryIO

import pypdfium2  # type: ignore[import-untyped]
from pypdfium2 import raw

from ...wire.file_jobs.outcome import FileJobError

_HYPHENS = str.maketrans("\x02\ufffe", "--")  # how PDFium marks one at the end of a line


def pdf_text(file: BinaryIO, path: str) -> Iterator[str]:
    try:
        document = pypdfium2.PdfDocument(file)
        document.init_forms()
        if not any(_page_text(document, index) for index in range(len(document))):
            raise FileJobError(f"{path} has no text. It is probably a scan, and text in pictures cannot be read here.")
        for index in range(len(document)):
            text = _page_text(document, index) or "[This page has no text. It may be a scan.]"
            yield f"[Page {index + 1} of {len(document)}]\n{text}\n\n"
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise FileJobError(f"{path} is protected by a password. Ask for a copy without one.") from None
        raise FileJobError(f"{path} is a damaged PDF, and cannot be read.") from None


def _page_text(document: pypdfium2.PdfDocument, index: int) -> str:
    page = document[index]
    text: str = page.get_textpage().get_text_bounded()
    if document.formenv:
        text = "\n".join([text, *_filled_fields(document, page)])
    page.close()
    return text.replace("\r\n", "\n").translate(_HYPHENS).strip()


def _filled_fields(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[str]:
    """What was typed into a form is no part of the page's text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        field = raw.FPDFPage_GetAnnot(page, index)
        name = _string(raw.FPDFAnnot_GetFormFieldName, document.formenv, field)
        value = _string(raw.FPDFAnnot_GetFormFieldValue, document.formenv, field)
        raw.FPDFPage_CloseAnnot(field)
        if value:
            yield f"[Form field {name}: {value}]"


def _string(get: Callable[..., int], *subject: object) -> str:
    size = get(*subject, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    get(*subject, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
