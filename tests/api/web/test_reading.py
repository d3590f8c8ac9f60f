"""Pages that are only read say what is so, also on a phone."""

from playwright.async_api import expect

from tests.api.web.visitor import CHAT, CONVERSATIONS, PHONE, link, scrolls_sideways
from tests.support.daemon import A


async def test_a_turn_that_is_held_or_still_runs_does_not_look_finished(api, scripted, page):
    await api.ok("PATCH", A, {"holdTools": ["write_file"]})
    scripted.call("write_file", path="a.txt", content="a")
    reply = scripted.say("Written", hold=True)
    paused = await api.run("Write")
    await page.goto(f"{CONVERSATIONS}/{paused['conversationId']}")
    mark = page.locator("#under-way .badge")
    await expect(mark).to_have_text("Held")
    await api.ok("POST", f"/api/approvals/{(await api.pending())[0]['id']}/approve")
    await scripted.received(2)
    await page.reload()
    await expect(mark).to_have_text("Running")
    reply.release()
    await api.ended((await api.read("/api/runs"))["runs"][0]["id"])
    await link(page, "Load it again").click()
    await expect(page.locator("#messages")).to_contain_text("Written")
    await expect(mark).to_have_count(0)


async def test_sentences_in_a_preview_and_in_a_report_have_room_on_a_phone(api, page):
    result_id = await api.deliver(
        "a.csv", b"region,total,day,note\nNorth,1234567.89,2026-03-01,it is a lot for so dry a May\n"
    )
    await page.set_viewport_size(PHONE)
    for path, text in ((f"/results/{result_id}", "it is a lot"), ("/audit/report", "Captured a.csv")):
        await page.goto(path)
        assert (await page.locator("td", has_text=text).bounding_box())["width"] > 170, path
        assert not await scrolls_sideways(page)


async def test_a_report_is_dark_on_a_dark_screen_and_white_on_paper(page):
    await page.goto("/audit/report")
    for media, colour in (("screen", "rgb(22, 26, 25)"), ("print", "rgb(255, 255, 255)")):
        await page.emulate_media(media=media, color_scheme="dark")
        await expect(page.locator("body")).to_have_css("background-color", colour)


async def test_a_phones_bar_shows_every_section_however_many_teams_there_are(api, page):
    for name in ("Sales", "Support"):
        await api.ok("POST", "/api/teams", {"id": name.lower(), "name": name})
    await page.set_viewport_size(PHONE)
    await page.goto(CHAT)
    await expect(link(page, "Settings")).to_be_in_viewport(ratio=0.9)
    await link(page, "Results").click()
    await link(page, "Support").click()
    await expect(page.locator("h1")).to_have_text("Results of Support")
