import asyncio
import json
import sqlite3
import subprocess
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest

from tests.support.bot_api import DOWNLOAD_BYTES, GROUP, OWNER, SECRET, STRANGER, TOKEN, BotApi
from tests.support.daemon import TURNLOG, A, eventually, in_process

DAY = 24 * 60 * 60
SCRIPTED = {"model": "openai-chat:scripted"}


@pytest.fixture(autouse=True)
async def bot(home, monkeypatch):
    async with BotApi() as bot:
        for name, value in bot.environment.items():
            monkeypatch.setenv(name, value)
        yield bot


@pytest.fixture
async def hook(monkeypatch):
    """A notify URL. It keeps what was posted, and answers while `answering` is set."""
    hook = SimpleNamespace(posts=[], answering=asyncio.Event())

    async def serve(reader, writer):
        with closing(writer):
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            hook.posts.append(json.loads(await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))))
            await hook.answering.wait()
            writer.write(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    monkeypatch.setenv("TURNLOG_NOTIFY_URL", f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/hook")
    yield hook
    hook.answering.set()
    server.close()


async def code_for(api, agent=A):
    reply = await api.post(f"{agent}/pairings")
    assert reply.status_code == 201, reply.text
    return reply.json()["code"]


async def pair(api, bot):
    bot.say(f"/start {await code_for(api)}")
    await eventually(bot.texts)
    await quiet(api, bot)
    bot.sent.clear()


async def paired_chats(api):
    return [int(pairing["chatId"]) for pairing in (await api.read("/api/pairings"))["pairings"]]


async def logged(api, kind, count):
    """Wait for at least `count` events of a type, and return them all."""

    async def enough():
        return len(events := await api.events(type=kind)) >= count and events

    return await eventually(enough)


async def quiet(api, bot):
    """Wait until every update is handled, every run has ended and every send has its outcome."""
    await bot.settled()

    async def balanced():
        kinds = [event["type"] for event in await api.events()]
        pairs = ("telegram.received", "telegram.handled"), ("run.started", "run.settled")
        return all(kinds.count(a) == kinds.count(b) for a, b in (*pairs, ("send.requested", "send.ended")))

    await eventually(balanced)


async def failed_sends(api):
    return [event for event in await api.events(type="send.ended") if event["data"]["error"]]


async def channel(api, name, ok):
    async def found():
        return [c for c in (await api.read("/api/status"))["channels"] if (c["name"], c["ok"]) == (name, ok)]

    return (await eventually(found))[0]


async def announced(bot):
    return (await eventually(lambda: [sent for sent in bot.sent if sent.buttons]))[-1]


async def hold_file(api, bot):
    await api.set_posture("assistant", "user", "approval_required")
    (api.workspace / "a.txt").write_bytes(b"captured")
    bot.say("/deliver a.txt")
    announcement = await announced(bot)
    (approval,) = await api.pending()
    return announcement, approval


async def status_of(api, approval):
    return (await api.read(f"/api/approvals/{approval['id']}"))["approval"]["status"]


def uploads(api):
    return sorted(path.read_bytes() for path in api.workspace.glob("uploads/**/*") if path.is_file())


async def test_only_a_fresh_code_in_a_private_chat_pairs_and_everyone_else_is_ignored(api, bot, clock):
    stale = await code_for(api)
    clock.advance(DAY)
    bot.say(f"/start {stale}", STRANGER)
    code = await code_for(api)
    for text in ("hello", "/start", "/start wrong"):
        bot.say(text, STRANGER)
    bot.document("a.txt", b"unwanted", STRANGER)
    bot.say(f"/start {code}", GROUP, OWNER)
    bot.say(f"/start {code}")
    bot.say(f"/start {code}", STRANGER)
    bot.say("in a group", GROUP, OWNER)
    await quiet(api, bot)
    assert await paired_chats(api) == [OWNER] and [sent.chat for sent in bot.sent] == [OWNER]
    await api.ok("DELETE", f"/api/pairings/{OWNER}")
    bot.say("after unpairing")
    bot.say(f"/start {code}")
    await quiet(api, bot)
    assert await paired_chats(api) == [] and bot.calls["getFile"] == 0
    assert await api.events(type="telegram.received") == await api.events(type="run.started") == []


async def test_text_photos_and_documents_run_once_even_if_telegram_repeats_them_after_a_restart(home, bot):
    async with in_process(home) as api:
        await pair(api, bot)
        bot.confirming = False
        bot.say("first")
        bot.photo(b"full size", caption="second")
        bot.document("../見積 é.pdf", b"figures", caption="third")
        await logged(api, "send.ended", 4)
    bot.confirming = True
    bot.say("fourth")
    async with in_process(home) as api:
        await logged(api, "run.settled", 4)
        await quiet(api, bot)
        asked = await api.asked((await api.selection())["conversationId"])
        assert [text.split()[0] for text in asked] == ["first", "second", "third", "fourth"]
        assert uploads(api) == [b"figures", b"full size"] and len(bot.texts()) == 4


@pytest.mark.parametrize("restart", [False, True])
async def test_a_slow_download_lands_in_the_conversation_that_was_selected_when_it_came(home, bot, restart):
    async def lands(api):
        bot.downloads.set()
        await logged(api, "run.settled", 1)
        await quiet(api, bot)
        (asked,) = await api.asked(captured)
        assert "read this" in asked and uploads(api) == [b"slow"]
        assert await api.asked(later) == [] and await api.selection() == selection

    async with in_process(home) as api:
        await pair(api, bot)
        captured = await api.new()
        bot.downloads.clear()
        bot.document("a.txt", b"slow", caption="read this")
        await eventually(lambda: bot.calls["download"])
        later, selection = await api.new(), await api.selection()
        if not restart:
            return await lands(api)
    async with in_process(home) as api:
        return await lands(api)


@pytest.mark.parametrize("stated_size", [True, False])
async def test_a_file_over_the_download_limit_is_refused_by_naming_the_limit(api, bot, stated_size):
    await pair(api, bot)
    bot.document("big.bin", bytes(DOWNLOAD_BYTES + 1), stated_size=stated_size)
    bot.say("next")
    await eventually(lambda: len(bot.texts()) == 2)
    assert "20 M" in bot.texts()[0] and uploads(api) == []
    assert await api.asked((await api.selection())["conversationId"]) == ["next"]


async def test_flood_control_is_waited_out_and_the_reply_arrives_once(api, bot):
    await pair(api, bot)
    bot.flood("sendMessage", 1)
    bot.say("hello")
    await eventually(bot.texts)
    await quiet(api, bot)
    assert (len(bot.texts()), bot.too_early, await failed_sends(api)) == (1, 0, [])


async def test_a_reply_of_2049_emoji_is_split_and_whole(api, scripted, bot):
    await pair(api, bot)
    scripted.say("😀" * 2049)
    bot.say("smile")
    await eventually(lambda: len(bot.texts()) == 2)
    assert "".join(bot.texts()) == "😀" * 2049


async def test_a_refused_document_is_recorded_as_failed_and_stays_saved(api, bot):
    await pair(api, bot)
    (api.workspace / "a.txt").write_bytes(b"kept")
    bot.refuse("sendDocument", 500, "Internal Server Error")
    bot.say("/deliver a.txt")
    await eventually(lambda: failed_sends(api))
    await quiet(api, bot)
    (result,) = (await api.read("/api/results"))["results"]
    assert (await api.get(f"/api/results/{result['id']}/download")).content == b"kept"
    assert (bot.calls["sendDocument"], bot.documents()) == (1, [])


async def test_a_file_goes_to_the_chat_under_its_name_unless_it_was_asked_for_elsewhere(api, bot):
    await pair(api, bot)
    await api.deliver("web.txt", b"asked over HTTP")
    (api.workspace / "見積 é.pdf").write_bytes(b"asked in the chat")
    bot.say("/deliver 見積 é.pdf")
    await eventually(bot.documents)
    await quiet(api, bot)
    assert bot.documents() == [(OWNER, "見積 é.pdf", b"asked in the chat")]


async def test_a_line_break_in_its_name_does_not_keep_a_file_from_the_chat(api, scripted, bot):
    await pair(api, bot)
    (api.workspace / "a\nb.txt").write_bytes(b"whole")
    scripted.call("deliver_file", path="a\nb.txt")
    bot.say("send it")
    await eventually(bot.texts)
    await quiet(api, bot)
    assert bot.documents() == [(OWNER, "a_b.txt", b"whole")]


async def test_a_kill_between_a_send_and_its_receipt_is_a_failure_and_nothing_is_sent_again(home, process, bot):
    async with process.start().api() as api:
        await pair(api, bot)
        announcement, approval = await hold_file(api, bot)
        await quiet(api, bot)
        bot.receipts.clear()
        bot.press(announcement, "approve")
        await eventually(bot.documents)
        assert await status_of(api, approval) == "delivering"
        process.kill()
    bot.receipts.set()
    async with in_process(home) as api:
        before = len(bot.texts())
        bot.say("still there?")
        await eventually(lambda: len(bot.texts()) > before)
        await quiet(api, bot)
        assert await status_of(api, approval) == "delivery_failed" and len(await failed_sends(api)) == 1
        assert (await api.get(f"/api/results/{approval['resultId']}/download")).content == b"captured"
    assert bot.documents() == [(OWNER, "a.txt", b"captured")]
    assert SECRET not in process.log.read_text()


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


async def test_an_outage_and_a_hanging_notify_url_hold_up_nothing_else_and_show_in_status(hook, api, bot):
    await pair(api, bot)
    await channel(api, "telegram", ok=True)
    bot.down = True
    assert (await channel(api, "telegram", ok=False))["detail"]
    await api.set_posture("assistant", "user", "approval_required")
    (api.workspace / "a.txt").write_bytes(b"captured")
    await api.run("/deliver a.txt")
    await eventually(lambda: hook.posts)
    (approval,) = await api.pending()
    assert (await api.ok("POST", f"/api/approvals/{approval['id']}/approve"))["approval"]["status"] == "delivered"
    assert (await api.run("hello"))["kind"] == "completed"
    bot.say("sent during the outage")
    bot.down = False
    await eventually(lambda: any("model" in text for text in bot.texts()))
    await channel(api, "telegram", ok=True)
    assert (await channel(api, "notify", ok=False))["detail"]


async def test_a_second_poller_shows_in_status_and_polling_resumes(api, bot):
    await pair(api, bot)
    async with httpx.AsyncClient(trust_env=False, verify=False) as rival:
        await rival.post(f"{bot.url}/bot{TOKEN}/getUpdates")
    assert (await channel(api, "telegram", ok=False))["detail"]
    bot.say("hello")
    await eventually(bot.texts)


async def test_the_token_is_in_no_file_log_or_reply_when_an_error_quotes_its_url(home, api, bot, caplog):
    await pair(api, bot)
    bot.lose(bot.document("a.txt", b"lost"))
    await eventually(bot.texts)
    bot.refuse("sendMessage", 400, f"Bad Request: /bot{TOKEN}/sendMessage")
    bot.say("hello")
    await eventually(lambda: failed_sends(api))
    status = await api.read("/api/status")
    assert SECRET not in str([status, await api.events(), bot.sent, caplog.text])
    assert [path for path in home.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()] == []


@pytest.mark.parametrize("token", ["no-colon-in-it", "4242:revoked"])
async def test_a_bad_token_shows_in_status_and_the_daemon_works(home, monkeypatch, token):
    monkeypatch.setenv("TURNLOG_TELEGRAM_TOKEN", token)
    async with in_process(home) as api:

        async def detail():
            return "TURNLOG_TELEGRAM_TOKEN" in (text := (await channel(api, "telegram", ok=False))["detail"]) and text

        assert token not in await eventually(detail)
        assert (await api.run("hello"))["kind"] == "completed"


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
