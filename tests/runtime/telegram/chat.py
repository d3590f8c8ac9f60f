"""The steps that tests of a paired chat share."""

from collections import Counter

from tests.support.daemon import A, eventually

DAY = 24 * 60 * 60
SCRIPTED = {"model": "openai-chat:scripted"}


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
    """Wait until every update is handled, every run that is not held has ended and every send has its outcome."""
    await bot.settled()

    async def balanced():
        events = await api.events()
        kinds = Counter(event["type"] for event in events)
        # A run that has not started yet is open too. Its latest event tells.
        latest = {event["stream"]: event for event in events if event["type"].startswith("run.")}.values()
        due = [e for e in latest if e["type"] in ("run.accepted", "run.queued", "run.started")]
        pairs = ("telegram.received", "telegram.handled"), ("send.requested", "send.ended")
        return all(event["data"].get("held") for event in due) and all(kinds[a] == kinds[b] for a, b in pairs)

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
