"""A Word document as it reads with its tracked changes accepted.

python-docx leaves out tracked insertions, content controls and text boxes, so the XML is walked here.
"""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from ...wire.file_jobs.outcome import FileJobError
from ...wire.limits import MIB, size_text

XML_BYTES = 64 * MIB
TABLE_COLUMNS = 63  # Word's own limit

MAIN_PART = re.compile(r"word/document\d*\.xml")
_SIDE_PART = re.compile(r"word/(header|footer|footnotes|endnotes)\d*\.xml")
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES = {"footnote", "endnote"}


def word_text(archive: ZipFile, path: str) -> Iterator[str]:
    main = next(filter(MAIN_PART.fullmatch, archive.namelist()))
    sides = sorted(filter(None, map(_SIDE_PART.fullmatch, archive.namelist())), key=lambda side: side[0])
    if sum(archive.getinfo(name).file_size for name in (main, *(side[0] for side in sides))) > XML_BYTES:
        raise FileJobError(f"{path} unpacks to more than {size_text(XML_BYTES)} of text, so it is not read.")
    blocks = list(_blocks(fromstring(archive.read(main))))
    for side in sides:
        if text := "\n".join(_blocks(fromstring(archive.read(side[0])))):
            blocks.append(f"[{side[1].capitalize()}]\n{text}")
    if not blocks:
        raise FileJobError(f"{path} has no text. If it holds a scan, text in pictures cannot be read here.")
    return (f"{block}\n\n" for block in blocks)


def _blocks(parent: Element) -> Iterator[str]:
    for block in _outermost(parent, "p", "tbl", *_NOTES):
        if _name(block) == "tbl":
            yield "\n".join(map(_row, _outermost(block, "tr")))
        elif _name(block) in _NOTES:
            if text := " ".join(_blocks(block)):
                yield f"[{_name(block)} {_attribute(block, 'id')}] {text}"
        elif text := "".join(_inline(block)).strip():
            yield _mark(block) + text


def _row(row: Element) -> str:
    """A merged cell is followed by empty ones, so that the others stay under their headings."""
    cells = [""] * _count(row.find("{*}trPr/{*}gridBefore"))
    for cell in _outermost(row, "tc"):
        cells.append(" ".join(_blocks(cell)).replace("\n", " ").replace("|", "\\|"))
        cells += [""] * (_count(cell.find("{*}tcPr/{*}gridSpan")) - 1)
    return f"| {' | '.join(cells)} |"


def _inline(parent: Element) -> Iterator[str]:
    for child in parent:
        name = _name(child)
        if name == "t":
            yield child.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name.removesuffix("Reference") in _NOTES:
            yield f"[{name.removesuffix('Reference')} {_attribute(child, 'id')}]"
        elif name == "txbxContent":
            yield "\n" + "\n".join(_blocks(child)) + "\n"
        elif name not in _UNSEEN:
            yield from _inline(child)


def _mark(paragraph: Element) -> str:
    style = _attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")
    if heading := re.fullmatch(r"Heading([1-6])", style):
        return "#" * int(heading[1]) + " "
    is_item = paragraph.find("{*}pPr/{*}numPr") is not None or style.startswith(("ListBullet", "ListNumber"))
    return "- " if is_item else ""


def _outermost(parent: Element, *names: str) -> Iterator[Element]:
    for child in parent:
        if _name(child) in names:
            yield child
        elif _name(child) not in _UNSEEN:
            yield from _outermost(child, *names)


def _count(element: Element | None) -> int:
    return min(int(_attribute(element, "val") or 0), TABLE_COLUMNS)


def _attribute(element: Element | None, name: str) -> str:
    attributes = {} if element is None else element.attrib
    return next((value for key, value in attributes.items() if key.endswith(f"}}{name}")), "")


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
