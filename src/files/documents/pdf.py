from collections.abc import Iterator
from typing import BinaryIO

import pypdfium2  # type: ignore[import-untyped]
from pypdfium2.raw import FPDF_ERR_PASSWORD  # type: ignore[import-untyped]

from ...wire.file_jobs import FileJobError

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
        if error.err_code == FPDF_ERR_PASSWORD:
            raise FileJobError(f"{path} is protected by a password. Ask for a copy without one.") from None
        raise FileJobError(f"{path} is a damaged PDF, and cannot be read.") from None


def _page_text(document: pypdfium2.PdfDocument, index: int) -> str:
    page = document[index]
    if document.formenv:  # what was typed into a form is no part of the page until it is flattened
        page.flatten()
        page.close()
        page = document[index]
    text: str = page.get_textpage().get_text_bounded()
    page.close()
    return text.replace("\r\n", "\n").translate(_HYPHENS).strip()
