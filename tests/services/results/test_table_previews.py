"""Workbooks and CSV files preview as tables of text, and text is never garbled."""

import pytest
from bs4 import BeautifulSoup

from tests.support.daemon import refusal
from tests.support.documents import workbook

BOOK = workbook(Sales=[["City", "Sold"], ["Zürich", 1234.5], ["<b>Bern</b>", 7]], Blank=[])
SHOWN = "Sheet: Sales\nCity        | Sold\nZürich      | 1234.5\n<b>Bern</b> | 7\n\nSheet: Blank\n[Empty]\n"


async def preview(api, name, data):
    return await api.get(f"/api/results/{await api.deliver(name, data)}/preview")


async def test_a_workbook_previews_as_plain_text(api):
    reply = await preview(api, "a.xlsx", BOOK)
    assert (reply.text, reply.headers["content-type"]) == (SHOWN, "text/plain; charset=utf-8")
    assert refusal(await preview(api, "torn.xlsx", BOOK[:900])) == (415, "preview_unsupported")


async def test_a_long_sheet_says_that_only_its_start_is_shown(api):
    lines = (await preview(api, "a.xlsx", workbook(A=[["n"], *([n] for n in range(1, 300))]))).text.splitlines()
    assert lines[-2] == "200" and "only its start" in lines[-1]


@pytest.mark.parametrize("inspect", [True, False])
async def test_a_held_workbook_is_shown_only_where_policy_allows_and_the_look_is_recorded(api, inspect):
    await api.set_posture("assistant", "user", "approval_required", inspectHeld=inspect)
    (api.workspace / "a.xlsx").write_bytes(BOOK)
    await api.run("/deliver a.xlsx")
    (approval,) = await api.pending()
    reply = await api.get(f"/api/approvals/{approval['id']}/preview")
    assert (reply.text == SHOWN, "Zürich" in reply.text) == (inspect, inspect)
    assert len(await api.events(type="approval.inspected")) == inspect


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
async def test_text_is_sent_as_the_utf8_that_its_header_promises(api, encoding):
    assert (await preview(api, "a.csv", "Zürich;5 €".encode(encoding))).content == "Zürich;5 €".encode()


async def test_the_page_shows_the_cells_of_a_workbook_and_of_a_semicolon_file(api):
    async def cells(name, data):
        page = BeautifulSoup((await api.get(f"/results/{await api.deliver(name, data)}")).text, "html.parser")
        return "|".join(cell.get_text() for cell in page.select("th[scope=col], td"))

    shown = await cells("a.xlsx", BOOK)
    assert "Zürich|1234.5|" in shown and "|<b>Bern" in shown
    data = "Umsatz 2026\n\nOrt;Betrag\nZürich;1.234,50\nBern;7,25\n".encode("cp1252")
    assert "Ort|Betrag|Zürich|1.234,50|" in await cells("a.csv", data)
