import pytest
from standardwebhooks import Webhook

from tests.support.daemon import A, eventually, in_process
from tests.support.hook import Hook


@pytest.fixture
async def hook(home, monkeypatch):
    async with Hook() as hook:
        monkeypatch.setenv("TURNLOG_NOTIFY_URL", hook.environment["TURNLOG_NOTIFY_URL"])
        yield hook


async def hold(api):
    await api.set_posture("assistant", "user", "approval_required")
    (api.workspace / "a.txt").write_text("held")
    await api.run("/deliver a.txt")
    return (await api.pending())[0]["id"]


async def is_working(api):
    return (await api.read("/api/status"))["channels"][0]["ok"]


@pytest.mark.parametrize("given", ["", "whsec_" + "abcd" * 8 + "ef"])
async def test_a_signed_notice_is_retried_under_one_id_and_holds_up_no_other(hook, home, clock, monkeypatch, given):
    monkeypatch.setenv("TURNLOG_NOTIFY_SECRET", given)
    hook.status = 500
    clock.advance(0)
    async with in_process(home, clock) as api:
        secret, first = (await api.read("/api/notify-secret"))["secret"], await hold(api)
        await eventually(lambda: api.events(type="send.deferred"))
        assert not await is_working(api)
        hook.status = 204
        second = await hold(api)
        await eventually(lambda: is_working(api))
    clock.advance(6)
    async with in_process(home, clock):
        await eventually(lambda: len(hook.posts) == 3)
    assert [Webhook(given or secret).verify(*post)["approvalId"] for post in hook.posts] == [first, second, first]
    ids = [headers["webhook-id"] for _, headers in hook.posts]
    assert ids[0] == ids[2] != ids[1]


async def test_a_notice_that_is_withdrawn_says_nothing_about_the_channel(hook, home, clock):
    hook.status = 500
    clock.advance(0)
    async with in_process(home, clock) as api:
        await hold(api)
        await eventually(lambda: api.events(type="send.deferred"))
        hook.status = 204
        await hold(api)
        await eventually(lambda: is_working(api))
        for one in await api.pending():
            await api.ok("POST", f"/api/approvals/{one['id']}/deny")
    clock.advance(6)
    async with in_process(home, clock) as api:
        await eventually(lambda: ended_twice(api))
        assert await is_working(api) and len(hook.posts) == 2


async def ended_twice(api):
    return len(await api.events(type="send.ended")) == 2


async def test_a_failed_schedule_and_damage_show_until_they_are_mended(api, scripted, caplog):
    async def problems():
        return [one["kind"] for one in (await api.read("/api/status"))["problems"]]

    async def run():
        await api.ended((await api.ok("POST", f"/api/triggers/{made['trigger']['id']}/run"))["occurrence"]["runId"])

    conversation = await api.new()
    made = await api.ok("POST", f"{A}/triggers", {"kind": "interval", "intervalSec": 3600, "message": "tick"})
    scripted.fail(400)
    await run()
    whole = (file := api.transcript_file(conversation)).read_bytes()
    file.write_bytes(whole[:-5])
    await api.get(f"{A}/conversations/{conversation}")
    assert await problems() == ["schedule", "damage"]
    assert made["trigger"]["id"] in caplog.text and conversation in caplog.text
    assert "was cut short" in (await api.get("/settings")).text
    file.write_bytes(whole)
    await run()
    assert await problems() == []


async def test_replacing_the_owners_token_is_an_event(home):
    for expected in ([], [{}], [{}]):
        async with in_process(home) as api:
            assert [one["data"] for one in await api.events(type="token.replaced")] == expected
        if not expected:
            (home / "owner.token").unlink()
