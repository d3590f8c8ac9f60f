"""Saving from a page that somebody else's change has made stale."""

from playwright.async_api import expect

from tests.api.web.visitor import button
from tests.support.daemon import A

SETTINGS = "/settings/agents/assistant"


async def save(page, name):
    async with page.expect_event("load"):
        await button(page, name).click()


async def test_stale_settings_and_a_stale_policy_are_refused_and_keep_both_sides_edits(api, visitor, page):
    visitor.provokes(409, f"/api/agents/{(await api.read(A))['agent']['id']}")
    await page.goto(SETTINGS)
    await page.get_by_label("Instructions").fill("Mine")
    await page.get_by_label("Your messages to it").select_option("approval_required")
    await api.ok("PATCH", A, {"instructions": "<b>Theirs", "limits": {"concurrency": 7}})
    await save(page, "Save")
    await expect(page.locator(".problem")).to_contain_text("Instructions: <b>Theirs")
    await expect(page.locator(".problem")).to_be_focused()
    assert (await api.read(A))["agent"]["instructions"] == "<b>Theirs"
    await save(page, "Save")
    agent = (await api.read(A))["agent"]
    assert (agent["instructions"], agent["limits"]["concurrency"]) == ("Mine", 7)

    visitor.provokes(409, "/policy")
    await api.set_posture("assistant", "user", None)
    await save(page, "Save the policy")
    await expect(page.locator(".problem")).to_contain_text("Its files to you: Denied")
    await save(page, "Save the policy")
    edges = (await api.read("/api/teams/home/policy"))["edges"]
    assert [(edge["sourceKind"], edge["posture"]) for edge in edges] == [("user", "approval_required")]


async def test_a_note_is_edited_and_a_stale_edit_is_kept_unsaved(api, visitor, page):
    note = (await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Tea"}))["note"]
    visitor.provokes(409, note["id"])
    await page.goto(SETTINGS)
    await page.get_by_text("Edit", exact=True).click()
    await page.get_by_role("textbox", name="Text").fill("Tea\nwith milk")
    await api.ok("PATCH", f"{A}/notes/{note['id']}", {"kind": "profile"})
    await save(page, "Save the note")
    await expect(page.locator(".problem")).to_contain_text("Kind: profile")
    await save(page, "Save the note")
    (saved,) = (await api.read(f"{A}/notes"))["notes"]
    assert (saved["kind"], saved["text"]) == ("profile", "Tea\nwith milk")
