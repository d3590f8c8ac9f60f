from playwright.async_api import expect

from tests.support.daemon import A


async def test_once_conversations_run_side_by_side_anothers_run_leaves_the_composer_free(api, scripted, page):
    await page.goto("/settings/agents/assistant")
    await page.get_by_label("Conversations that may run at once").fill("3")
    await page.get_by_role("button", name="Save", exact=True).first.click()
    await expect(page.get_by_text("Saved.")).to_be_visible()
    assert (await api.read(A))["agent"]["limits"]["concurrency"] == 3

    scripted.say("Theirs.", hold=True)
    scripted.say("Mine.")
    await api.run("Somebody else's", wait=False)
    await scripted.received(1)
    await page.goto("/agents/assistant")
    await expect(page.locator("#stop")).to_be_hidden()
    await page.get_by_label("Message", exact=True).fill("Hello")
    await page.get_by_role("button", name="Send").click()
    await expect(page.get_by_role("article", name="assistant").get_by_text("Mine.")).to_be_visible()
