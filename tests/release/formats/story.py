"""A short life of a home in which every type of event occurs. A new type needs a step here."""

import asyncio
import os
import sqlite3
from contextlib import closing
from unittest.mock import patch
from uuid import uuid4

from tests.crash.answers import at_rest
from tests.support.bot_api import OWNER
from tests.support.daemon import A, attachment, eventually, in_process
from tests.support.hook import Hook
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import restore
from turnlog.services.moments import Moment
from turnlog.storage.home import Home

from . import DEVICE_TOKEN

ANALYST, ECHO = "/api/agents/analyst", "/api/agents/echo"


async def going_back(home, clock):
    """A restore to a moment whose note was deleted afterwards, and so has no text."""
    async with in_process(home.root, clock) as api:
        made = await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Gone"})
        note = f"{A}/notes/{made['note']['id']}"
        until = Moment((await api.events())[-1]["position"], is_position=True)
        await api.ok("DELETE", note)
    create(home, archive := home.root.with_name("first.tar.gz"))
    with patch("turnlog.services.backup.restore.wall_clock", clock):
        restore(archive, home, until=until, force=True)
    async with in_process(home.root, clock) as api:
        await api.ok("DELETE", note)


async def mishaps(home, clock):
    """A clock that was ahead, a notify URL that refuses, and an owner's token that has to be replaced."""
    await going_back(home, clock)
    async with Hook() as hook:
        hook.status = 500
        with patch.dict(os.environ, hook.environment):
            async with in_process(home.root, clock) as api:
                clock.advance(3600)
                made = await api.ok(
                    "POST", f"{A}/triggers", {"kind": "interval", "intervalSec": 600, "message": "Soon"}
                )
                await api.add_agent("early")
                approval = await hold(api, "early.txt", "early")
                await eventually(lambda: api.events(type="send.deferred"))
                clock.advance(-3600)
                await api.ok("POST", f"{approval}/deny")
                await api.ok("DELETE", f"/api/triggers/{made['trigger']['id']}")
    home.token_file.unlink()


async def before_the_restore(api, model, archive):
    """The backup is taken with a message running and a file held, long enough ago for the hold to expire."""
    await api.read("/api/key")  # the restore leaves the private key behind, so the fixtures hold none
    await api.add_agent("analyst", model="openai-chat:scripted", instructions="Be brief.")
    (sessions := archive.parent / "followed").mkdir()
    await api.ok("POST", f"{ANALYST}/follows", {"path": str(sessions)})
    assert (await api.chat("Hello", ANALYST))[-1]["exit"]["finalText"] == "ok"
    await api.ok("POST", "/api/tokens", {"label": "lost phone"})
    await hold(api, "expired.txt")
    reply = model.say("Too late.", hold=True)
    await api.ok("POST", f"{ANALYST}/queue", await api.message("Cut off", ANALYST, requestId=str(uuid4())))
    await model.received(2)
    await asyncio.to_thread(create, Home(api.home), archive)
    reply.release()


async def after_the_restore(api, model, bot):
    (item,) = (await api.read(f"{ANALYST}/queue"))["items"]
    await api.ok("POST", f"{ANALYST}/queue/{item['id']}/reconcile")
    (paused,) = (await api.read("/api/follows"))["follows"]
    await api.ok("DELETE", f"{ANALYST}/follows/{paused['id']}")
    await members(api)
    await erasures(api)
    await conversations(api)
    await recordings(api)
    await approvals(api)
    await held_calls(api)
    await analysis(api, model)
    await notes(api, model)
    await daily_limit(api)
    await schedules(api)
    await telegram(api, bot)
    await open_work(api)
    await at_rest(api, (await api.events(type="home.restored"))[-1]["position"])


async def hold(api, name, agent="assistant"):
    """Deliver a file that policy holds, and return its approval's path."""
    await api.set_posture(agent, "user", "approval_required", inspectHeld=True)
    (api.workspace / name).write_text(f"The bytes of {name}")
    await api.chat(f"/deliver {name}", f"/api/agents/{agent}")
    await api.set_posture(agent, "user", "allow", inspectHeld=True)
    return f"/api/approvals/{(await api.pending())[0]['id']}"


async def daily_limit(api):
    spender = await api.add_agent("spender", model="openai-chat:scripted", limits={"dailyCostUsd": 0})
    assert (await api.chat("Hello", spender))[-1]["exit"]["kind"] == "failed"


async def members(api):
    (linked := api.home.with_name("linked")).mkdir()
    await api.ok("POST", "/api/teams", {"id": "passing", "link": str(linked)})
    leaver = await api.add_agent("leaver")
    await api.deliver("left.txt", b"It outlives its Agent.", leaver)
    await api.set_posture("assistant", "leaver", "allow")
    await api.ok("PATCH", leaver, {"teamId": "passing"})
    await api.ok("DELETE", leaver)
    await api.ok("DELETE", "/api/teams/passing")
    await api.ok("PATCH", A, {"instructions": "Be kind.", "limits": {"steps": 12}})
    await api.chat("Say it back", await api.add_agent("echo", command=["cat"], confined=False))
    await api.ok("POST", "/api/tokens", {"label": "shop", "agentId": "assistant", "userId": "leaver@example.com"})
    await api.ok("DELETE", "/api/users/leaver@example.com")
    with patch("secrets.token_urlsafe", return_value=DEVICE_TOKEN.removeprefix("tld_")):
        assert (await api.ok("POST", "/api/tokens", {"label": "phone", "readOnly": True}))["token"] == DEVICE_TOKEN


async def erasures(api):
    """Clear keeps the run whose file is held, so it has to rewrite that transcript."""
    clerk = await api.add_agent("clerk")
    await api.run("Purged", clerk)
    await api.chat("Erased", clerk, attachments=[attachment("erased.txt", b"It goes too.")])
    approval = await hold(api, "kept.txt", "clerk")
    await api.ok("POST", f"{clerk}/conversations/clear", {"confirm": True, "uploads": True})
    await api.ok("POST", f"{approval}/approve")


async def conversations(api):
    first = await api.new()
    await api.ok("PATCH", f"{A}/conversations/{first}", {"title": "Café 見積", "expectedTitleRevision": 1})
    await api.ok("PATCH", f"{A}/conversations", {"ids": [first], "pinned": True})
    await api.chat("Plan the harvest \u2028 é", attachments=[attachment("plan.txt", b"Plums first.")])
    await api.chat("/write hello.txt Hello, world")
    await api.chat("/deliver hello.txt")
    taken = await api.deliver("見積.bin", bytes(range(256)))
    (await api.get(f"/api/results/{taken}/download")).raise_for_status()
    await api.ok("DELETE", f"/api/results/{await api.deliver('deleted.txt', b'Gone.')}")
    await api.ok("POST", f"{A}/conversations/{first}/fork", await api.creation())
    await api.ok("POST", f"{A}/chat/truncate", {"expectedSelection": await api.selection(), "keepCount": 2})
    await api.chat("Another branch")
    selection = await api.selection()
    left = (await api.read(f"{A}/conversations/{selection['conversationId']}/branches"))["branches"][-1]
    await api.ok("POST", f"{A}/chat/branch", {"expectedSelection": selection, "branchId": left["id"]})
    said = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "From a chat app"}]
    await api.ok("POST", "/v1/chat/completions", {"model": "assistant", "messages": said})
    # An import remembers the folder that its file names. One in the home would look as if it should move with the home.
    exported = (await api.get(f"{A}/conversations/{first}/export")).text.replace(str(api.home), "/elsewhere")
    for stamp in ("a" * 64, "b" * 64):  # the second time, there is nothing new
        route = f"/api/agents/clerk/conversations/import?stamp={stamp}"
        (await api.post(route, content=exported)).raise_for_status()


async def approvals(api):
    approval = await hold(api, "approved.txt")
    (await api.get(f"{approval}/preview")).raise_for_status()
    await api.ok("POST", f"{approval}/approve", {"reason": "It is fine."})
    await api.ok("POST", f"{await hold(api, 'denied.txt')}/deny", {"reason": "Not this one."})
    await api.ok("POST", f"{await hold(api, 'cancelled.txt')}/cancel")
    await api.set_posture("clerk", "assistant", "approval_required")
    held = await api.ok("POST", f"{A}/messages", {"from": "clerk", "payload": {"text": "Wake up"}})
    await api.ok("POST", f"/api/approvals/{held['approvalId']}/approve")
    await api.ended(held["runId"])


async def held_calls(api):
    """One call is cancelled, and one runs."""
    careful = await api.add_agent("careful", holdTools=["write_file"])
    for decision in ("cancel", "approve"):
        (approval_id,) = (await api.run("/write careful.txt With care", careful))["approvalIds"]
        decided = (await api.ok("POST", f"/api/approvals/{approval_id}/{decision}"))["approval"]
        await api.ended(decided.get("continuedRunId", decided["runId"]))


async def recordings(api):
    path, whose = f"{await api.add_agent('outsider')}/recordings", {"key": "thread-1", "userId": "ann@example.com"}
    turn = [{"role": "user", "content": "Rain?", "item": {"id": 1}}, {"role": "assistant", "content": "Yes."}]
    priced = {"model": "openai:gpt-4o", "usage": {"inputTokens": 9, "outputTokens": 2}}
    await api.ok("POST", path, whose | priced | {"requestId": "recorded-1", "messages": turn})
    await api.ok("POST", f"{path}/drop", whose)


async def analysis(api, model):
    with closing(sqlite3.connect(shop := api.workspace / "shop.db")) as db:
        db.executescript("CREATE TABLE sales (item, sold); INSERT INTO sales VALUES ('tea', 12), ('rice', 7)")
    await api.ok("POST", f"{ANALYST}/sources", {"name": "remote", "kind": "postgres", "urlEnv": "REMOTE_URL"})
    await api.ok("DELETE", f"{ANALYST}/sources/remote")
    await api.ok("POST", f"{ANALYST}/sources", {"name": "shop", "kind": "sqlite", "path": str(shop)})
    await api.new(ANALYST, sourceId="shop")
    model.call("query_source", sql="SELECT count(*) FROM sales")
    model.call("start_export", sql="SELECT * FROM sales", path="sales.csv")
    model.say("The export has started.")
    model.call("deliver_file", path="sales.csv")
    await api.chat("Export the sales", ANALYST)
    (ended,) = await eventually(lambda: api.events(type="job.ended"))
    await api.ended(ended["data"]["followUpRunId"])
    model.say("The sales were exported.")
    await api.ok("POST", f"{ANALYST}/chat/compact", {"expectedSelection": await api.selection(ANALYST)})
    model.fail(400, "The model refused.")
    await api.chat("This one fails", ANALYST)


async def notes(api, model):
    for verb, body in (("PATCH", {"text": "Writes in English."}), ("DELETE", None)):
        note = (await api.ok("POST", f"{ANALYST}/notes", {"kind": "profile", "text": "A draft."}))["note"]
        await api.ok(verb, f"{ANALYST}/notes/{note['id']}", body)
    model.say("Prefers CSV.\nDislikes tea.\nSells rice.")
    accepted, rejected, _ = (await api.ok("POST", f"{ANALYST}/review"))["candidates"]
    await api.ok("POST", f"{ANALYST}/candidates/{accepted['id']}/accept")
    await api.ok("DELETE", f"{ANALYST}/candidates/{rejected['id']}")


async def schedules(api):
    daily = await api.ok("POST", f"{A}/triggers", {"kind": "interval", "intervalSec": 86_400, "message": "Daily"})
    await api.ok("DELETE", f"/api/triggers/{daily['trigger']['id']}")
    timing = {"kind": "cron", "cronExpr": "0 6 1 1 *", "timezone": "Europe/Paris"}
    yearly = await api.ok("POST", f"{A}/triggers", timing | {"message": "Yearly"})
    await api.ended((await api.ok("POST", f"/api/triggers/{yearly['trigger']['id']}/run"))["occurrence"]["runId"])


async def telegram(api, bot):
    """A held file is approved and then refused by Telegram. The chat ends up paired."""

    async def pair():
        told = len(bot.sent)
        bot.say(f"/start {(await api.ok('POST', f'{A}/pairings'))['code']}")
        await eventually(lambda: len(bot.sent) > told)

    async def all_sent():
        return len(await api.events(type="send.ended")) == len(await api.events(type="send.requested"))

    await pair()
    await api.set_posture("assistant", "user", "approval_required")
    bot.say("/deliver hello.txt")
    (announcement,) = await eventually(lambda: [sent for sent in bot.sent if sent.buttons])
    bot.refuse("sendDocument", 500, "Internal Server Error")
    bot.press(announcement, "approve")
    await eventually(lambda: api.events(type="approval.delivery_failed"))
    await api.ok("DELETE", f"/api/pairings/{OWNER}")
    await pair()
    await eventually(all_sent)


async def open_work(api):
    """What a later release has to carry on, besides the schedule and the pairing."""
    await hold(api, "pending.txt", "clerk")
    await api.set_posture("user", "echo", "approval_required")
    await api.ok("POST", f"{ECHO}/chat", await held_message(api))


async def held_message(api):
    files = [attachment("held.txt", b"Held bytes")]
    return await api.message("Held words", ECHO, attachments=files, filesOnly=True, requestId="held-1")
