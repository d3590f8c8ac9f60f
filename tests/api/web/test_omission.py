from playwright.async_api import expect

from tests.api.web.visitor import CHAT, messages, send
from tests.support.daemon import A


async def test_the_page_says_when_earlier_messages_were_left_out(api, scripted, page):
    await api.ok("PATCH", A, {"limits": {"contextRuns": 0}})
    await api.chat("Leave out the USA")
    await page.goto(CHAT)
    await send(page, "Which countries sold best?")
    await expect(messages(page)).to_have_count(4)
    await expect(page.get_by_text("Some earlier messages did not fit")).to_be_visible()
