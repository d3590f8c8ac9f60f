"""A workbook's preview and a tool's failure, in a browser."""

from playwright.async_api import expect

from tests.support.documents import workbook


async def test_a_result_page_shows_each_sheet_and_marks_the_call_that_failed(api, page):
    await api.chat("/read missing.txt")
    rows = [["Sales in 2026"], [], ["City", "Item", "Sold"], ["Zürich", "tea", 1234.5], ["Bern", "rice", 7]]
    (api.workspace / "sales.xlsx").write_bytes(workbook(Sales=rows, Notes=[["Checked"], ["yes"]]))
    await api.chat("/deliver sales.xlsx")
    (result,) = (await api.read("/api/results"))["results"]
    await page.goto(f"/results/{result['id']}")
    await expect(page.locator("#preview h3")).to_have_text(["Sales", "Notes"])
    await expect(page.locator("#preview th")).to_have_text(["City", "Item", "Sold", "Checked"])
    await expect(page.locator(".tool summary")).to_have_text(["read_file failed", "deliver_file"])
