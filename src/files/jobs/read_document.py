"""A part of the text of a PDF, a Word document or a workbook. The offset counts characters of that text."""

import mmap
import zlib
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from ...wire.file_jobs.documents import PART_BYTES, Part, ReadDocument
from ...wire.file_jobs.outcome import FileJobError
from ..documents.word import MAIN_PART, word_text

_ODS = b"application/vnd.oasis.opendocument.spreadsheet"


def run(request: ReadDocument, inputs: list[BinaryIO], output: BinaryIO) -> Part:
    kept, length = [], 0
    for piece in _pieces(request, inputs[0]):
        kept.append(piece[max(0, request.offset - length) :])
        length += len(piece)
        if length > request.offset + PART_BYTES:
            break
    rest = "".join(kept)
    text = rest[:PART_BYTES].encode()[:PART_BYTES].decode(errors="ignore")
    if len(text) == len(rest):
        return Part(text)
    text = text[: text.rfind("\n", len(text) // 2) + 1] or text
    return Part(text, request.offset + len(text))


def _pieces(request: ReadDocument, file: BinaryIO) -> Iterator[str]:
    """Each library is imported only for its own files, because that is most of the time that a small one takes."""
    if request.container == "pdf":
        from ..documents.pdf import pdf_text

        return pdf_text(file, request.path)
    if request.container == "zip":
        return _zipped(file, request.path)
    if request.container == "ole":
        return _old_office(file, request.path)
    from ..documents.summary import parquet_summary

    return parquet_summary(file, request.path)


def _zipped(file: BinaryIO, path: str) -> Iterator[str]:
    try:
        archive = ZipFile(file)
        names = archive.namelist()
        if any(map(MAIN_PART.fullmatch, names)):
            return word_text(archive, path)
        if any(name.lower().startswith("xl/workbook.") for name in names):
            return _workbook(file, path)
        if "mimetype" in names and archive.open("mimetype").read(len(_ODS)) == _ODS:
            return _workbook(file, path)
    except (BadZipFile, ParseError, zlib.error, EOFError, RuntimeError, ValueError):
        raise FileJobError(f"{path} is damaged or was cut short, and cannot be read.") from None
    raise _other_kind(path)


def _old_office(file: BinaryIO, path: str) -> Iterator[str]:
    """Office's older container, which also wraps a newer file that has a password. Its streams' names tell which."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        locked, word, *excel = (
            data.find(f"{name}\0".encode("utf-16-le")) >= 0
            for name in ("EncryptedPackage", "WordDocument", "Workbook", "Book")
        )
    if locked:
        raise FileJobError(f"{path} is protected by a password. Ask for a copy without one.")
    if any(excel) and (not word or path.lower().endswith(".xls")):  # either can hold the other
        return _workbook(file, path)
    if word:
        raise FileJobError(f"{path} is in Word's old .doc format, which cannot be read. Ask for it as .docx or PDF.")
    raise _other_kind(path)


def _workbook(file: BinaryIO, path: str) -> Iterator[str]:
    from ..documents.summary import workbook_summary

    return workbook_summary(file, path)


def _other_kind(path: str) -> FileJobError:
    return FileJobError(f"{path} is not text, a PDF, a docx or a workbook, so it cannot be read. It can be delivered.")
