"""`turnlog mcp` as a subprocess, asked by the official MCP client."""

import base64
import json
import os
from contextlib import asynccontextmanager
from uuid import uuid4

from mcp import Client, StdioServerParameters

from tests.support.daemon import TURNLOG, in_process
from tests.support.mcp_server import PIXEL


@asynccontextmanager
async def recalling(**variables):
    command = StdioServerParameters(command=TURNLOG[0], args=[*TURNLOG[1:], "mcp"], env=os.environ | variables)
    async with Client(command) as client:
        yield client


async def ask(client, tool, **arguments):
    answer = await client.call_tool(tool, arguments)
    assert not answer.is_error, answer.content
    return json.loads(answer.content[0].text)


async def refusal(client, tool, **arguments):
    answer = await client.call_tool(tool, arguments)
    assert answer.is_error
    return answer.content[0].text


async def say(api, agent, *texts):
    for text in texts:
        messages = [{"role": "user", "content": text}, {"role": "assistant", "content": "noted"}]
        body = {"key": "k", "requestId": str(uuid4()), "messages": messages}
        recorded = await api.ok("POST", f"{agent}/recordings", body)
    return recorded["conversation"]["id"]


async def test_an_agent_finds_and_reads_all_of_its_history_in_pages_once_the_daemon_is_up(home, clock):
    async with recalling() as client:
        assert all(tool.annotations.read_only_hint for tool in (await client.list_tools()).tools)
        assert "turnlog serve" in await refusal(client, "search", query="x")
        async with in_process(home, clock) as api:
            long = "é" * 50_000
            said = ["first", "the walrus sleeps", *map(str, range(55)), long]
            where = {"agent": "assistant", "conversation_id": await say(api, "/api/agents/assistant", *said)}

            (hit,) = (await ask(client, "search", query='"walrus sleeps"', role="user", since="1d"))["hits"]
            assert (await ask(client, "search", query="walr*", role="tool"))["total"] == 0
            page = await ask(client, "read_conversation", **where, around=hit["messageId"], limit=3)
            assert [one["text"] for one in page["messages"]] == ["noted", "the walrus sleeps", "noted"]

            read = page["messages"]
            while "before" in page:
                page = await ask(client, "read_conversation", **where, before=page["before"])
                read = page["messages"] + read
            page = {"after": read[-1]["messageId"]}
            while "after" in page:
                page = await ask(client, "read_conversation", **where, after=page["after"], limit=50)
                read += page["messages"]
            assert [one["text"] for one in read[:-2:2]] == said[:-1]
            text, part = read[-2]["text"], read[-2]
            while start := part.get("nextStart"):
                part = await ask(client, "read_message", **where, message_id=part["messageId"], start=start)
                text += part["text"]
            assert text == long
            assert "no message" in await refusal(client, "read_conversation", **where, around="nothing")

            script = await api.deliver("a.py", "café".encode("cp1252"))
            assert (await ask(client, "read_result", result_id=script))["text"] == "café"
            image = await api.deliver("a.png", base64.b64decode(PIXEL))
            assert (await client.call_tool("read_result", {"result_id": image})).content[0].data == PIXEL
            assert "not text" in await refusal(client, "read_result", result_id=await api.deliver("a.bin", b"a\0b"))


async def test_a_limited_token_recalls_only_its_own_agent_and_nothing_held(api):
    other = await api.add_agent("other")
    await say(api, "/api/agents/assistant", "my walrus")
    theirs, their_file = await say(api, other, "their walrus"), await api.deliver("theirs.txt", b"x", other)
    await api.deliver("mine.txt", b"x")
    await api.set_posture("assistant", "user", "approval_required")
    (api.workspace / "held.txt").write_text("x")
    await api.run("/deliver held.txt")
    assert await api.pending()
    made = await api.ok("POST", "/api/tokens", {"label": "recall", "agentId": "assistant", "readOnly": True})

    async with recalling(TURNLOG_TOKEN=made["token"]) as client:
        assert [one["name"] for one in (await ask(client, "list_agents"))["agents"]] == ["assistant"]
        assert (await ask(client, "list_conversations", agent="assistant"))["total"]
        assert [hit["snippet"] for hit in (await ask(client, "search", query="walrus"))["hits"]] == ["my walrus"]
        assert [one["name"] for one in (await ask(client, "list_results"))["results"]] == ["mine.txt"]
        assert "limited" in await refusal(client, "read_result", result_id=their_file)
        for agent in ("other", "assistant"):
            assert "limited" in await refusal(client, "read_conversation", agent=agent, conversation_id=theirs)
