import base64
import json
import re

from playwright.async_api import expect

from tests.api.web.visitor import (
    CHAT,
    CONVERSATIONS,
    DESKTOP,
    PHONE,
    attach,
    button,
    download,
    draft,
    link,
    messages,
    scrolls_sideways,
    send,
)
from tests.support.daemon import A, attachment, eventually

CSV = b"region,total\nNorth,42\n"
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


async def test_a_file_made_in_chat_can_be_previewed_downloaded_and_deleted(api, scripted, visitor):
    (api.workspace / "sales.csv").write_bytes(CSV)
    reply = scripted.say("Adding it **up**", calls=[("deliver_file", {"path": "sales.csv"})], hold=True)
    scripted.say("Here it is.")
    page = await visitor.context.new_page()
    await page.goto(CHAT)
    await visitor.sign_in(page)
    await attach(page, "orders.txt", b"forty-two from the north")
    await send(page, "Sum the orders")

    await expect(page.locator("#live")).to_contain_text("Adding it")
    await page.reload()
    await expect(page.locator("#live")).to_contain_text("Adding it")
    await expect(button(page, "Stop")).to_be_visible()
    await expect(button(page, "Queue")).to_be_visible()
    reply.release()
    await expect(messages(page).last).to_contain_text("Here it is.")
    await expect(messages(page).locator("strong", has_text="up")).to_have_count(1)
    await expect(draft(page)).to_have_value("")
    await expect(page.locator("#attachments li")).to_have_count(0)
    assert "orders.txt" in json.dumps(scripted.requests[0])

    card = page.locator(".file-card")
    await expect(card).to_contain_text("Saved")
    await link(card, "sales.csv").click()
    await expect(page.locator("#preview").get_by_role("cell")).to_have_text(["North", "42"])
    assert await download(page, page) == ("sales.csv", CSV)
    await button(page, "Delete").click()
    async with page.expect_event("load"):
        await button(page.get_by_role("dialog"), "Delete").click()
    await page.goto(CHAT)
    await expect(card).to_contain_text("Deleted")
    await expect(link(card, "Download")).to_have_count(0)


async def test_a_stale_tab_keeps_its_draft_and_sends_nothing_until_asked_again(api, scripted, visitor, page):
    old = await api.new(title="Old")
    other = await visitor.context.new_page()
    await page.goto(CHAT)
    await other.goto(CHAT)
    await attach(page, "notes.txt", b"kept")
    await draft(page).fill("Meant for Old")
    await button(other, "New").click()
    await expect(other.locator("h1")).to_have_text("Conversation 2")
    new = (await api.selection())["conversationId"]

    async def waits_with_the_draft():
        await expect(page.locator("h1")).to_have_text("Conversation 2")
        await expect(draft(page)).to_have_value("Meant for Old")
        await expect(page.locator("#attachments li")).to_contain_text(["notes.txt"])
        assert await api.events(type="run.accepted") == []

    visitor.provokes(409, "/chat")
    await button(page, "Send").click()
    await waits_with_the_draft()
    await expect(page.locator("#notice")).to_contain_text("conversation")
    await page.reload()
    await waits_with_the_draft()

    await button(page, "Send").click()
    await expect(messages(page).last).to_contain_text("ok")
    (asked,) = await api.asked(new)
    assert "Meant for Old" in asked and "notes.txt" in asked
    assert await api.asked(old) == []


async def test_new_with_its_reply_dropped_makes_one_conversation_after_a_reload(api, visitor, page):
    async def drop_reply(route):
        assert (await route.fetch()).ok
        await route.abort()

    creation = re.compile(r"/api/agents/[^/]+/conversations$")
    visitor.provokes("ERR_FAILED", "/conversations")
    await page.goto(CHAT)
    await page.route(creation, drop_reply, times=1)
    async with page.expect_event("requestfailed", lambda request: request.method == "POST") as dropped:
        await button(page, "New").click()
    await expect(page.locator("#notice")).not_to_be_empty()

    async with page.expect_response(creation) as repeated:
        await page.reload()
    request = (await dropped.value).post_data_json
    assert (await repeated.value).request.post_data_json == request
    await expect(page.locator("h1")).to_have_text("Conversation 1")
    listed = await api.read(f"{A}/conversations")
    assert (listed["total"], listed["selection"]) == (1, {"conversationId": request["requestId"], "revision": 1})


async def test_old_history_is_read_and_renamed_unselected_and_new_recovers_from_lost_history(api, scripted, page):
    await api.new(title="Old")
    await api.chat("Said long ago")
    current = await api.new(title="Current")
    await api.chat("Said today")
    selection = await api.selection()

    await page.goto(CONVERSATIONS)
    await page.get_by_role("link", name="Old").click()
    await expect(messages(page).first).to_contain_text("Said long ago")
    await expect(draft(page)).to_have_count(0)
    await page.locator("summary", has_text="Rename").click()
    await page.get_by_label("Title").fill("Archive")
    await button(page, "Save").click()
    await expect(page.locator("h1")).to_have_text("Archive")
    assert await api.selection() == selection

    api.transcript_file(current).unlink()
    await page.goto(CHAT)
    await expect(page.get_by_text("History unavailable")).to_be_visible()
    await button(page, "New").first.click()
    await expect(page.locator("h1")).to_have_text("Conversation 3")
    await send(page, "Starting over")
    await expect(messages(page).last).to_contain_text("ok")
    assert await api.asked((await api.selection())["conversationId"]) == ["Starting over"]


async def test_a_hold_appears_without_a_reload_and_approval_makes_it_a_download(api, visitor, page):
    await api.set_posture("assistant", "user", "approval_required")
    (api.workspace / "sales.csv").write_bytes(CSV)
    await api.new()
    approvals = await visitor.context.new_page()
    await approvals.goto("/approvals")
    await page.goto(CHAT)
    loads = []
    for tab in (page, approvals):
        tab.on("load", lambda tab: loads.append(tab.url))

    await send(page, "/deliver sales.csv")
    card = page.locator(".file-card")
    await expect(card).to_contain_text("Held")
    await expect(link(card, "Download")).to_have_count(0)
    await expect(button(approvals, "Approve")).to_be_visible()
    await expect(approvals.locator("main")).to_contain_text("sales.csv")
    assert loads == []

    await button(approvals, "Approve").click()
    await expect(card).to_contain_text("Saved")
    assert await download(page, card) == ("sales.csv", CSV)


async def test_a_result_link_on_a_signed_out_phone_returns_to_it_with_no_credential_in_a_url(api, visitor):
    result = await api.deliver("sales.csv", CSV)
    page = await visitor.context.new_page()
    await page.set_viewport_size(PHONE)
    await page.goto(f"/results/{result}")
    assert "North" not in await page.content()
    await visitor.sign_in(page)

    await expect(page).to_have_url(f"/results/{result}")
    await expect(page.locator("#preview")).to_contain_text("North")
    assert not await scrolls_sideways(page)
    assert await download(page, page) == ("sales.csv", CSV)
    (session,) = [cookie["value"] for cookie in await visitor.context.cookies() if cookie["httpOnly"]]
    seen = " ".join([*visitor.urls, await page.content()])
    assert visitor.token not in seen and session not in seen


async def test_markup_from_people_and_models_stays_text(api, scripted, visitor, page):
    tag = "\"'><img src=planted onerror=window.ran=1>"
    text = f"needle {tag} <script>window.ran=1</script> ![a](/planted) [b](javascript:window.ran=1)"
    files = {f"{tag}.{kind}": text for kind in ("md", "csv")}
    files["page.html"] = files["drawing.svg"] = text
    for name, content in files.items():
        (api.workspace / name).write_text(f"{content}\n{content}\n")
    reply = scripted.say(text, calls=[("deliver_file", {"path": name}) for name in files], hold=True)
    conversation = await api.new(title=tag)

    async def shows_only_text(where="main"):
        await expect(page.locator(where)).to_contain_text(tag[2:])
        await expect(page.locator("[onerror], [src*=planted], [href^='javascript:'], main script")).to_have_count(0)
        assert await page.evaluate("window.ran") is None

    await page.goto(CHAT)
    await attach(page, f"{tag}.txt", text.encode())
    await shows_only_text("#attachments")
    await send(page, text)
    await shows_only_text("#live")
    reply.release()
    await expect(messages(page).last).to_contain_text("ok")
    await shows_only_text("#messages")

    await eventually(lambda: _found(api, "needle"))
    await page.goto(CONVERSATIONS)
    await shows_only_text()
    await page.get_by_role("searchbox", name="Search").fill("needle")
    await page.keyboard.press("Enter")
    await expect(page.locator("mark").first).to_have_text("needle")
    await shows_only_text()

    results = (await api.read("/api/results"))["results"]
    assert len(results) == len(files)
    for result in results:
        await page.goto(f"/results/{result['id']}")
        await shows_only_text("#preview" if tag in result["name"] else "main")
    await api.set_posture("assistant", "user", "approval_required")
    scripted.call("deliver_file", path=f"{tag}.md")
    await api.chat("Again")
    for path in (f"{CONVERSATIONS}/{conversation}", "/teams/home/results", "/approvals", "/audit"):
        await page.goto(path)
        await shows_only_text()
    assert [url for url in visitor.urls if url.endswith("/planted")] == []


async def _found(api, words):
    return (await api.read("/api/search", q=words))["hits"]


async def test_audit_shows_the_state_at_an_earlier_position(api, page):
    conversation = await api.new(title="First name")
    then = (await api.events())[-1]["position"]
    await api.ok("PATCH", f"{A}/conversations/{conversation}", {"title": "Second name", "expectedTitleRevision": 1})
    await api.deliver("later.txt", b"later")
    now = (await api.events())[-1]["position"]

    state = page.locator("#state")
    await page.goto(f"/audit?at={now}")
    await expect(state).to_contain_text("Second name")
    await expect(state).to_contain_text("later.txt")
    await page.goto(f"/audit?at={then}")
    await expect(state).to_contain_text("First name")
    await expect(state).not_to_contain_text(re.compile(r"Second name|later\.txt"))


async def test_a_long_conversation_opens_at_its_end_and_loads_the_rest_on_request(api, page):
    at = "2025-03-01T10:00:00.000Z"
    lines = [{"type": "session", "id": "long", "timestamp": at, "cwd": "/"}]
    for n in range(2000):
        said = {"role": ("user", "assistant")[n % 2], "content": [{"type": "text", "text": f"Line {n:04}"}]}
        lines.append({"type": "message", "timestamp": at, "message": said | {"timestamp": 1740823200000}})
    transcript = "".join(json.dumps(line) + "\n" for line in lines)
    imported = (await api.post(f"{A}/conversations/import", params={"name": "long.jsonl"}, content=transcript)).json()
    selecting = {"expectedSelection": await api.selection()}
    await api.ok("POST", f"{A}/conversations/{imported['conversation']['id']}/select", selecting)

    async def shown():
        return [int(n) for n in re.findall(r"Line (\d{4})", await page.locator("#messages").inner_text())]

    replies = []
    page.on("response", lambda reply: replies.append(reply))
    await page.goto(CHAT)
    await expect(messages(page).last).to_contain_text("Line 1999")
    await expect(messages(page).last).to_be_in_viewport()
    first = await shown()
    assert len(first) <= 200
    for reply in replies:
        if "event-stream" not in reply.headers.get("content-type", ""):
            assert b"Line 1000" not in await reply.body()

    await button(page, "Show earlier messages").click()
    await expect(messages(page)).not_to_have_count(len(first))
    more = await shown()
    assert len(first) < len(more) <= 400 and more == list(range(more[0], 2000))

    await eventually(lambda: _found(api, "0123"))
    await page.goto(f"{CONVERSATIONS}?q=0123")
    await page.locator("main .list a").click()
    await expect(page.get_by_text("Line 0123")).to_be_in_viewport()


async def test_every_page_is_accessible_and_fits_a_phone(api, scripted, visitor, page, axe):
    old = await api.new(title="Old")
    (api.workspace / "sales.csv").write_bytes(CSV)
    (api.workspace / "chart.png").write_bytes(PNG)
    scripted.say(calls=[("deliver_file", {"path": name}) for name in ("sales.csv", "chart.png")])
    scripted.say("## Sales\n\n| Region | Total |\n|---|---|\n| North | 42 |\n\n```sql\nselect 1\n```\n\n[More](/audit)")
    await api.chat("Sum the orders", attachments=[attachment("orders.txt", b"42", "text/plain")])
    await api.new(title="Current")
    await api.set_posture("assistant", "user", "approval_required", inspectHeld=True)
    scripted.call("deliver_file", path="sales.csv")
    await api.chat("Once more")
    await api.ok("POST", f"{A}/triggers", {"kind": "interval", "intervalSec": 86400, "message": "Report"})
    await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Totals are in euros."})
    await api.ok("POST", "/api/tokens", {"label": "Phone"})
    await api.add_agent("modelless")

    paths = [
        "/login",
        CHAT,
        "/agents/modelless",
        CONVERSATIONS,
        f"{CONVERSATIONS}?q=orders",
        f"{CONVERSATIONS}/{old}",
        f"{CONVERSATIONS}/{old}/branches",
        "/teams/home/results",
        *(f"/results/{result['id']}" for result in (await api.read("/api/results"))["results"]),
        "/approvals",
        f"/approvals/{(await api.pending())[0]['id']}/file",
        f"/audit?at={(await api.events())[-2]['position']}",
        "/audit/report",
        "/usage",
        "/settings",
        "/settings/agents/assistant",
    ]
    faults = []
    for path in paths:
        assert (await page.goto(path)).ok, path
        await page.evaluate(f"() => {{ {axe} }}")  # the pages' CSP would refuse a script tag
        await page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
        for scheme, size in (("light", DESKTOP), ("dark", PHONE)):
            await page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            await page.set_viewport_size(size)
            found = await page.evaluate(
                "axe.run({resultTypes: ['violations'], preload: false}).then(r => r.violations)"
            )
            faults += [
                f"{path}, {scheme}: {rule['id']} at {[node['target'] for node in rule['nodes']]}"
                for rule in found
                if rule["impact"] in ("serious", "critical")
            ]
            if await scrolls_sideways(page):
                faults.append(f"{path} is wider than {size['width']} px")
    assert not faults, "\n".join(faults)
