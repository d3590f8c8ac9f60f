import pytest
from playwright.async_api import expect

from tests.support.daemon import A, attachment


@pytest.mark.parametrize("label", ["Delete", "Erase all"])
async def test_the_page_shows_the_daemons_words_and_takes_only_what_is_ticked(api, page, label):
    await api.chat("Read this", attachments=[attachment("<b>pay.txt", b"Salaries")])
    id = (await api.selection())["conversationId"]
    await api.run("/deliver uploads/<b>pay.txt", conversationId=id)
    preview = await api.read(f"{A}/conversations/{id if label == 'Delete' else 'clear'}/removal")
    await page.goto("/agents/assistant/conversations" + f"/{id}" * (label == "Delete"))
    dialog = page.get_by_role("dialog")
    await page.get_by_role("button", name=label).click()
    await dialog.get_by_role("button", name="Cancel").click()
    await expect(page.locator("dialog")).to_have_count(0)
    await page.get_by_role("button", name=label).click()
    await expect(dialog.get_by_role("listitem")).to_have_text(preview["goes"] + preview["stays"])
    await dialog.get_by_label("Also erase 1 upload").check()
    await dialog.get_by_role("button", name=label).click()
    await expect(page.locator("#notice")).to_contain_text("This stays: 1 result")
    assert list((api.workspace / "uploads").iterdir()) == []
