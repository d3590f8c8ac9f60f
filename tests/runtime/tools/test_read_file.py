"""What `read_file` makes of a file's bytes."""

import datetime
import io
import json
import re
import zipfile

import docx
import duckdb
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image

from tests.support.daemon import events_in
from tests.support.documents import pdf, saved, workbook
from turnlog.wire.file_jobs.documents import PART_BYTES

CUT = re.compile(r"\n\[Cut at this point\. To go on, read it with offset (\d+)\]\Z")
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(512, b"\0")


async def parts(api, name, data):
    (api.workspace / name).write_bytes(data)
    found, offset = [], 0
    while True:
        text = (await api.run(f"/read {name} offset {offset}"))["finalText"]
        found.append(CUT.sub("", text))
        if not (cut := CUT.search(text)):
            return found
        offset = cut[1]


async def read(api, name, data):
    return "".join(await parts(api, name, data))


def zipped(name, megabytes):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, b"<a/>")
        archive.getinfo(name).file_size = megabytes * 2**20
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "cp1252"])
async def test_text_is_read_in_parts_with_no_character_lost_or_repeated(api, encoding):
    def encoded(text):
        return (("\ufeff" if "16" in encoding else "") + text).encode(encoding)

    assert await parts(api, "short.txt", encoded("Größe: 5 €")) == ["Größe: 5 €"]
    unbroken = "x" + ("€ü" if encoding == "cp1252" else "😀€") * 90_000
    assert await read(api, "line.txt", encoded(unbroken)) == unbroken
    lines = "".join(f"{number};Zürich\r\n" for number in range(40_000))
    found = await parts(api, "lines.csv", encoded(lines))
    assert "".join(found) == lines and len(found) > 1 and all(part.endswith("\r\n") for part in found)


async def test_an_offset_past_the_end_is_an_error(api):
    (api.workspace / "a.txt").write_text("short")
    assert "ends before offset 9" in (await api.run("/read a.txt offset 9"))["finalText"]


async def test_a_long_pdf_is_read_in_parts_whatever_its_name_and_a_page_without_text_says_so(api):
    lines = [f"Line {number} of the café's report, {'and so on ' * 5}end" for number in range(PART_BYTES // 70)]
    found = await parts(api, "report.txt", pdf([[], *(lines[at : at + 50] for at in range(0, len(lines), 50))]))
    assert len(found) == 2 and "has no text" in found[0].split("[Page 2")[0]
    assert [line for line in "".join(found).splitlines() if line.startswith("Line")] == lines


async def test_what_was_typed_into_a_pdf_form_is_read(api):
    assert "Name:\n[Form field name: Zoë]" in await read(api, "form.pdf", pdf([["Name:"]], typed="Zoë"))


async def test_a_parquet_file_is_summed_up(api):
    duckdb.sql("SELECT 1 AS a, 'x' AS b").write_parquet(str(file := api.workspace / "a.parquet"))
    assert "| a | b |\n| 1 | x |" in await read(api, "a.bin", file.read_bytes())


async def test_a_word_document_keeps_its_order_and_reads_with_its_changes_accepted(api):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.add_heading("Prices", 1)
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Item"
    for cell, text in zip((table.cell(0, 2), *table.rows[1].cells), ("Price", "tea", "a|b", "5 €"), strict=True):
        cell.text = text
    paragraph = document.add_paragraph("Due in ")._p
    paragraph.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>30</w:delText></w:r></w:del>"))
    paragraph.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>14</w:t></w:r></w:ins>"))
    assert await read(api, "offer.doc", saved(document)) == (
        "# Prices\n\n| Item |  | Price |\n| tea | a\\|b | 5 € |\n\nDue in 14\n\n[Header]\nDraft\n\n"
    )


async def test_each_sheet_is_summed_up_and_an_ambiguous_column_is_reported(api):
    sales = [["Day", "Sold"], *([datetime.date(2026, 1, day), day * 100] for day in range(1, 31))]
    text = await read(api, "book.csv", workbook(Sales=sales, Blank=[], Due=[["Who", "When"], ["Ann", "03/04/2026"]]))
    first, blank, due = text.split("Sheet ")[1:]
    assert "30 rows (Day DATE, Sold BIGINT)" in first and "| 2026-01-01 | 100 |" in first and "3000" not in first
    assert "empty" in blank
    assert "1 row (Who VARCHAR, When VARCHAR)" in due and "dateOrder" in due and "| Ann | 03/04/2026 |" in due


async def test_text_under_the_name_of_a_workbook_is_read_as_text(api):
    assert await read(api, "export.xls", b"a\tb\n1\t2") == "a\tb\n1\t2"


def scan():
    Image.new("L", (50, 50)).save(file := io.BytesIO(), "PDF")
    return file.getvalue()


UNREADABLE = {
    "picture.png": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not text"),
    "scan.pdf": (scan(), "probably a scan"),
    "locked.pdf": (pdf([["secret"]], locked=True), "password"),
    "torn.pdf": (pdf([["text"]])[:100], "damaged"),
    "locked.docx": (OLE + "EncryptedPackage\0".encode("utf-16-le"), "password"),
    "old.doc": (OLE + "WordDocument\0".encode("utf-16-le"), "old .doc format"),
    "torn.xls": (OLE + "Workbook\0".encode("utf-16-le"), "damaged"),
    "torn.xlsx": (workbook(A=[[1]])[:900], "damaged"),
    "bomb.docx": (zipped("word/document.xml", 100), "unpacks to more than"),
    "bomb.xlsx": (zipped("xl/workbook.xml", 1000), "unpacks to more than"),
    "other.zip": (zipped("a.txt", 1), "It can be delivered"),
}


@pytest.mark.parametrize("name", UNREADABLE)
async def test_what_cannot_be_read_is_a_tool_error_that_names_the_cause_and_is_stored_as_one(api, name):
    data, cause = UNREADABLE[name]
    (api.workspace / name).write_bytes(data)
    frames = await api.chat(f"/read {name}")
    assert cause in json.dumps(events_in(frames, "tool_error"))
    messages = await api.messages(frames[0]["conversationId"])
    assert [message["role"] for message in messages if message.get("isError")] == ["tool"]
