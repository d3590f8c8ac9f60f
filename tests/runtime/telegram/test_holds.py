import sqlite3
import subprocess
from contextlib import closing

from tests.runtime.telegram.chat import (
    DAY,
    SCRIPTED,
    announced,
    code_for,
    hold_file,
    pair,
    paired_chats,
    quiet,
    status_of,
)
from tests.support.bot_api import GROUP, OWNER, STRANGER
from tests.support.daemon import TURNLOG, A, eventually, in_process


async def test_only_the_chat_paired_to_its_agent_can_decide_a_hold(api, bot):
    await pair(api, bot)
    announcement, approval = await hold_file(api, bot)
    assert approval["attemptKind"] == "telegram" and len(announcement.buttons) == 2 and api.url in announcement.text
    bot.press(announcement, "approve", STRANGER, STRANGER)
    bot.press(announcement, "approve", STRANGER, GROUP)
    bot.say(f"/start {await code_for(api, await api.add_agent('other'))}", STRANGER)
    bot.press(announcement, "approve", STRANGER, STRANGER)
    await quiet(api, bot)
    assert STRANGER in await paired_chats(api) and await status_of(api, approval) == "pending"
    bot.press(announcement, "deny")
    bot.press(announcement, "approve")
    await quiet(api, bot)
    assert await status_of(api, approval) == "denied" and bot.documents() == []


async def test_policy_holds_or_refuses_what_comes_from_the_chat(api, bot):
    await pair(api, bot)
    captured = await api.new()
    await api.set_posture("user", "assistant", None)
    bot.say("refused")
    await eventually(bot.texts)
    await api.set_posture("user", "assistant", "approval_required")
    bot.say("held")
    announcement = await announced(bot)
    await quiet(api, bot)
    later, before = await api.new(), len(bot.texts())
    assert await api.asked(captured) == []
    bot.press(announcement, "approve")
    await eventually(lambda: any("model" in text for text in bot.texts()[before:]))
    assert (await api.asked(captured), await api.asked(later)) == (["held"], [])


async def test_expiries_and_failed_background_runs_are_announced_with_a_link(hook, api, model, bot, clock):
    hook.answering.set()
    await pair(api, bot)
    await hold_file(api, bot)
    await quiet(api, bot)
    bot.sent.clear()
    clock.advance(DAY + 1)
    assert await api.pending() == []
    await eventually(bot.texts)
    await api.ok("PATCH", A, SCRIPTED)
    model.fail(400)
    trigger = await api.ok("POST", f"{A}/triggers", {"kind": "interval", "intervalSec": DAY, "message": "report"})
    await api.ok("POST", f"/api/triggers/{trigger['trigger']['id']}/run")
    await eventually(lambda: len(bot.texts()) == 2 and len(hook.posts) == 3)
    assert "not approved in time" in bot.texts()[0] and "did not finish" in bot.texts()[1]
    assert all(api.url in str(told) for told in bot.texts() + hook.posts)


async def test_a_weekly_export_is_held_approved_from_the_chat_after_a_restart_and_arrives_once(
    home, tmp_path, model, bot, clock
):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.executescript("CREATE TABLE sales (item, sold); INSERT INTO sales VALUES ('tea', 12), ('rice', 7)")
    model.call("query_source", sql="SELECT count(*) FROM sales")
    model.call("start_export", sql="SELECT item, sold FROM sales", path="sales.csv")
    model.say("The export has started.")
    model.call("deliver_file", path="sales.csv")
    async with in_process(home, clock) as api:
        await pair(api, bot)
        await api.ok("PATCH", A, SCRIPTED)
        await api.set_posture("assistant", "user", "approval_required")
        shop = await api.ok("POST", f"{A}/sources", {"name": "shop", "kind": "sqlite", "path": f"{tmp_path}/shop.db"})
        weekly = {"kind": "cron", "cronExpr": "0 6 * * 1", "timezone": "Europe/Paris", "message": "Weekly sales"}
        await api.ok("POST", f"{A}/triggers", weekly | {"sourceId": shop["source"]["id"]})
        clock.advance(7 * DAY + 3600)
        # Writing any schedule makes the scheduler look at the clock.
        await api.ok("POST", f"{A}/triggers", {"kind": "interval", "intervalSec": 30 * DAY, "message": "later"})
        announcement = await announced(bot)
        await quiet(api, bot)
        (approval,) = await api.pending()
        captured = (api.workspace / "sales.csv").read_bytes()
        assert captured.decode("utf-8-sig").splitlines() == ["item,sold", "tea,12", "rice,7"]
        assert approval["attemptKind"] == "library" and "sales.csv" in announcement.text and bot.documents() == []
        (api.workspace / "sales.csv").write_bytes(b"changed")

    async with in_process(home, clock) as api:
        bot.press(announcement, "approve")
        bot.press(announcement, "approve")
        await quiet(api, bot)
        assert await status_of(api, approval) == "delivered" and len(await api.events(type="run.started")) == 2
    assert bot.documents() == [(OWNER, "sales.csv", captured)]
    assert len([sent for sent in bot.sent if sent.buttons]) == 1

    (tmp_path / "received.csv").write_bytes(captured)
    told = subprocess.check_output([*TURNLOG, "audit", "explain", "--file", tmp_path / "received.csv"], text=True)
    facts = ("Weekly sales", "schedule", "shop", "SELECT item, sold FROM sales", "deliver_file", "telegram", str(OWNER))
    assert [fact for fact in facts if fact.lower() not in told.lower()] == [], told
