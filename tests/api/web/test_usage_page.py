from playwright.async_api import expect

from tests.api.web.visitor import PHONE, button
from tests.support.daemon import A, eventually
from turnlog.events.usage import Charge, UsageRecorded
from turnlog.services.usage import spending


async def test_the_page_charts_each_day_and_the_settings_set_the_limit(api, page, clock):
    agent_id = (await api.read(A))["agent"]["id"]
    await page.set_viewport_size(PHONE)
    await page.goto("/usage")
    await expect(page.get_by_text("No model was used")).to_be_visible()
    for day in range(1, 5):
        clock.advance(24 * 3600)
        for charge in (Charge("openai:gpt-4o", 90_000 * day, 4000, 0, 0, day * 10**9), Charge("ollama:<b>", 900, 100)):
            await api.service.store.write("system", spending.record, UsageRecorded(agent_id, None, "test", charge))
    await expect(page.locator("#usage strong")).to_have_text("$10.00")
    await expect(page.get_by_role("cell", name="ollama:<b>")).to_be_visible()
    bars = page.locator("figure").first.locator("rect")
    assert [float(await bar.get_attribute("height")) for bar in (await bars.all())[-4:]] == [20, 40, 60, 80]
    assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    async def limit():
        return (await api.read(A))["agent"]["limits"]["dailyCostUsd"]

    await page.goto("/settings/agents/assistant")
    await page.get_by_label("Daily limit").fill("0.75")
    await button(page, "Save").click()
    assert await eventually(limit, 20) == 0.75
