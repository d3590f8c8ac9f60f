"""The client against a daemon of a later release, which has added fields, values and kinds of frame."""

import asyncio
import json
from contextlib import closing

import pytest

import turnlog
from tests.support.daemon import A, frames_of
from turnlog import frames


@pytest.fixture
async def answering():
    """Gives a client whose every request is answered with these lines."""
    body = bytearray()

    async def serve(reader, writer):
        with closing(writer):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + body)

    def answer(*lines):
        body[:] = "".join(json.dumps(line) + "\n" for line in lines).encode()
        return later

    async with (
        await asyncio.start_server(serve, "127.0.0.1", 0) as server,
        turnlog.connect(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", "token") as later,
    ):
        yield answer


async def test_new_fields_are_skipped_and_new_values_are_passed_on(api, client, answering):
    await api.ok("PATCH", A, {"mcpServers": [{"name": "tools", "command": ["true"]}]})
    reply = await api.read(A)
    reply["agent"]["mcpServers"][0]["added"] = 1
    assert await answering(reply).agent("assistant").get() == await client.agent("assistant").get()

    policy = await api.read("/api/teams/home/policy")
    policy["edges"][0] |= {"posture": "ask_twice", "added": 1}
    first, second = (await answering(policy).policy("home")).edges
    assert (first.posture, second) == ("ask_twice", (await client.policy("home")).edges[1])


async def test_new_kinds_of_frame_are_skipped(api, client, answering):
    run_id = (await api.run("/ls"))["runId"]
    first, *rest = frames_of(await api.get(f"/api/runs/{run_id}/stream"))
    rest[-1]["exit"]["kind"] = "paused"
    later = answering(first, {"kind": "ping"}, {"kind": "event", "event": {"type": "thinking"}}, *rest)

    *read, done = [frame async for frame in later.follow_run(run_id)]

    assert read == [frame async for frame in client.follow_run(run_id)][:-1]
    assert (read[0].kind, read[1].event.type) == ("started", "user_message")
    assert isinstance(done, frames.Done) and done.exit.kind == "paused"


@pytest.mark.parametrize("reply", [{"other": 1}, {"agent": {"id": "x"}}, {"agent": 5}, [], None])
async def test_a_reply_that_is_not_turnlogs_is_still_refused(answering, reply):
    with pytest.raises(turnlog.TurnlogError, match="not turnlog's"):
        await answering(reply).agent("assistant").get()
