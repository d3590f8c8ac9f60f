import pytest

from tests.support.daemon import A, Api, eventually

FORBIDDEN = (403, "forbidden")


@pytest.fixture
async def device(api):
    """A second credential, in a Team that holds files and needs a second person."""
    await api.set_posture("assistant", "user", "approval_required", secondPerson=True)
    (api.workspace / "a.txt").write_text("a")
    async with Api(api.home, api.url, (await api.ok("POST", "/api/tokens", {"label": "phone"}))["token"]) as device:
        yield device


async def held(api):
    return f"/api/approvals/{(await eventually(api.pending))[0]['id']}"


async def test_the_starter_can_deny_but_only_another_can_approve(api, device):
    await api.add_agent("newcomer")  # a later revision keeps the setting
    for credential, verb in ((device, "approve"), (api, "deny")):
        await api.run("/deliver a.txt")
        path = await held(api)
        assert await api.refused("POST", f"{path}/approve") == FORBIDDEN
        await credential.ok("POST", f"{path}/{verb}")


async def test_a_schedule_is_started_by_whoever_set_it(api, device, clock):
    await device.ok("POST", f"{A}/triggers", {"kind": "interval", "intervalSec": 3600, "message": "/deliver a.txt"})
    clock.advance(3601)
    await api.ok("POST", f"{A}/triggers", {"kind": "interval", "intervalSec": 86400, "message": "wakes the clock"})
    path = await held(api)
    assert await device.refused("POST", f"{path}/approve") == FORBIDDEN
    await api.ok("POST", f"{path}/approve")


async def test_the_starter_is_followed_through_a_pause_and_a_wake(api, scripted, device):
    sender = await api.add_agent("sender", model="openai-chat:scripted", holdTools=["send_message"])
    await api.ok("PATCH", A, {"model": "none"})
    await api.set_posture("sender", "assistant", "approval_required")
    scripted.call("send_message", agent="assistant", text="hello")
    await device.run("go", sender)
    for _ in ("the call", "the message that the continuation sends"):
        path = await held(api)
        assert await device.refused("POST", f"{path}/approve") == FORBIDDEN
        await api.ok("POST", f"{path}/approve")


async def test_the_reason_for_denying_a_file_reaches_the_next_run_of_its_conversation(api, scripted, device):
    scripted.call("deliver_file", path="a.txt")
    await api.chat("go")
    await api.ok("POST", f"{await held(api)}/deny", {"reason": "The totals are wrong"})
    for send, is_told in ((api.run, False), (api.chat, True), (api.chat, False)):
        await send("And now?")
        assert ("The totals are wrong" in str(scripted.requests[-1])) == is_told
