from playwright.async_api import expect

from tests.api.web.visitor import CHAT, button, send
from tests.support.faulty_provider import FaultyProvider


async def test_a_wait_and_a_shortened_history_are_shown_and_the_wait_can_be_stopped(api, scripted, page, monkeypatch):
    with FaultyProvider() as faulty:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{faulty.url}/v1")
        await api.chat("First")
        faulty.refuse(400, "This model's maximum context length is 8192 tokens")
        faulty.refuse(529, retry_after="50")
        await page.goto(CHAT)
        await send(page, "Second")
        await expect(page.locator("#activity")).to_contain_text("is overloaded. Trying again in 50 s")
        await expect(page.locator("#notice")).to_contain_text("left out")
        await button(page, "Stop").click()
        await expect(page.locator("#activity")).to_be_empty()
