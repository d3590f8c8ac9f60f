"""A history that is too long to be held at once reads like a short one."""

import json

import pytest

from tests.runtime.errands.test_edits import edit
from tests.support.daemon import A, Api

# Words that look like the reply's own frame, and characters at which some readers end a line.
SAID = [f'{number} "messages":[ é\u2028\n],' + "word " * 12_000 for number in range(16)]


@pytest.fixture
async def long(api):
    conversation = await api.new()
    for text in SAID:
        await api.chat(text)
    return conversation


async def paged(api, conversation):
    page = await api.read(f"{A}/conversations/{conversation}", limit=100)
    assert not page["hasMore"]
    return page


async def test_every_whole_history_has_the_current_branch_in_order(api, client, cli, long):
    (api.workspace / "a.txt").write_text("a")
    (result,) = (await api.run("/deliver a.txt", conversationId=long))["resultIds"]
    former = (await paged(api, long))["messages"]
    await edit(api, "truncate", keepCount=24)
    await api.chat("another way")
    path, page = f"{A}/conversations/{long}", await paged(api, long)
    messages = page["messages"]
    assert [one["content"] for one in messages if one["role"] == "user"] == [*SAID[:12], "another way"]

    assert await api.read(path) == await api.read(f"{path}/export", format="json") == page
    assert (await api.read(path, before=messages[-3]["id"]))["messages"] == messages[:-3]
    assert await api.refused("GET", path, before="unknown") == (404, "not_found")
    assert (await api.read(f"{A}/sessions/messages"))["messages"] == messages
    assert (await api.read(f"/api/results/{result}/source"))["messages"] == former

    agent = client.agent("assistant")
    lazy, eager = await agent.conversation(long, lazy=True), await agent.conversation(long)
    assert len(lazy.messages) == len(messages) and list(lazy.messages) == eager.messages
    assert await cli.json("conversation", "show", "assistant", long) == page
    assert json.loads((await cli("conversation", "export", "assistant", long, "--format", "json")).out) == page


async def test_damage_anywhere_is_refused_before_a_byte_is_sent(api, long):
    file, path = api.transcript_file(long), f"{A}/conversations/{long}"
    file.write_bytes(file.read_bytes().replace(b'"8 ', b'"9 ', 1))
    for route, query in ((path, {}), (f"{path}/export", {"format": "md"}), (f"{path}/export", {"format": "json"})):
        assert await api.refused("GET", route, **query) == (409, "conversation_unavailable")
    selected = await api.read(f"{A}/sessions/messages")
    assert selected["messages"] == [] and selected["head"]["unavailable"]


async def test_an_end_user_reads_only_the_words_of_a_long_history(api):
    token = (await api.ok("POST", "/api/tokens", {"label": "app", "userId": "ann"}))["token"]
    await api.new()
    async with Api(api.home, api.url, token) as ann:
        conversation = (await ann.run(SAID[0]))["conversationId"]
        for text in ("/deliver missing.txt", *SAID[1:3]):
            await ann.run(text, conversationId=conversation)
        whole = await ann.read(f"{A}/conversations/{conversation}")
        assert whole == await paged(ann, conversation)
    assert whole["selection"]["conversationId"] is None
    assert {one["role"] for one in whole["messages"]} == {"user", "assistant"}
    assert "tool" in {one["role"] for one in await api.messages(conversation)}
