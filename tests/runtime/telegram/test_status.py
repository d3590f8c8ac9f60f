import httpx
import pytest

from tests.runtime.telegram.chat import channel, failed_sends, pair
from tests.support.bot_api import SECRET, TOKEN
from tests.support.daemon import eventually, in_process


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
