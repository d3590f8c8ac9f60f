import asyncio
import json

from tests.support.daemon import A
from turnlog.runtime import event_tail


async def take(response, count):
    found = []
    async for line in response.aiter_lines():
        if line.startswith("id: "):
            position = int(line[4:])
        elif line.startswith("data: "):
            found.append(json.loads(line[6:]))
            assert found[-1]["position"] == position
            if len(found) == count:
                break
    return found


async def test_events_are_paged_oldest_first_and_filtered(api):
    result_id = await api.deliver("a.txt", b"x")
    events = await api.events()
    assert [event["position"] for event in events] == list(range(1, len(events) + 1))
    assert set(events[0]) == {"position", "stream", "version", "type", "at", "actor", "data", "hash"}
    assert await api.read("/api/events", after=2, limit=2) == {"events": events[2:4], "next": 4}
    own = await api.events(stream=f"result:{result_id}")
    assert [(event["version"], event["type"]) for event in own] == [(1, "result.published"), (2, "result.released")]
    assert await api.events(type="result.released") == own[1:]
    assert await api.refused("GET", "/api/events", limit=1001) == (400, "invalid_request")


async def test_the_stream_resumes_with_no_gap_or_repeat(api):
    async def write():
        for number in range(10):
            await api.run(f"{number}")

    writing, seen = asyncio.create_task(write()), []
    while len(seen) < 40:
        headers = {"Last-Event-ID": str(seen[-1]["position"] if seen else 0)}
        async with api.stream("GET", "/api/events/stream", headers=headers) as response:
            seen += await take(response, 8)
    await writing
    assert seen == (await api.events())[:40]


async def test_streams_share_what_they_read_but_never_an_erased_title(api, monkeypatch):
    monkeypatch.setattr(event_tail, "KEPT_EVENTS", 6)
    monkeypatch.setattr(event_tail, "EVENT_PAGE_DEFAULT", 4)
    start = len(await api.events())

    async def followed(after, count):
        async with api.stream("GET", "/api/events/stream", params={"after": after}) as response:
            return await take(response, count)

    followers = asyncio.gather(*(followed(after, start + 12 - after) for after in range(start + 1)))
    for _ in range(4):
        await api.run("Hello")
    logged = await api.events()
    assert await followers == [logged[after : start + 12] for after in range(start + 1)]

    made = await api.new(title="Secret")
    assert "Secret" in str(await followed(len(logged), 1))
    await api.ok("DELETE", f"{A}/conversations/{made}")
    assert "Secret" not in str(await followed(len(logged), 1))
