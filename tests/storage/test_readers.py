"""What becomes of the sessions of Claude Code and Codex."""

import codecs
import random
from uuid import uuid4

import pytest

from tests.support.coding_agents import CLAUDE_CODE, CODEX, PIXELS, meta, reply, text, turn, user
from tests.support.daemon import A
from tests.support.pi import opened_by_pi
from tests.support.sessions import jsonl, parsed, upload

BOTH = pytest.mark.parametrize("records", [CLAUDE_CODE, CODEX], ids=["claude-code", "codex"])


async def imported(api, data, agent=A):
    response = await upload(api, data, agent)
    assert response.status_code == 200, response.text
    return response.json()["conversation"]


async def shown(api, conversation, agent=A):
    def words(message):
        calls = [f"{call['name']} {call['arguments']}" for call in message.get("toolCalls") or []]
        parts = [message.get("toolName"), "failed:" * message.get("isError", False), message["content"], *calls]
        return f"{message['role']}: {' '.join(filter(None, parts))}"

    return [words(message) for message in await api.messages(conversation["id"], agent)]


async def spent(api, **query):
    total = (await api.read("/api/usage", since=0, **query))["total"]
    return total["inputTokens"], total["outputTokens"], total["costUsd"]


async def conversations(api, agent=A):
    return sorted((await api.read(f"{agent}/conversations"))["conversations"], key=lambda one: one["title"])


async def test_claude_code_shows_every_parallel_result_and_nothing_that_was_rewound(api):
    conversation = await imported(api, jsonl(CLAUDE_CODE))

    assert await shown(api, conversation) == [
        "user: /fix a<b",
        "system: Fix what follows.",
        'assistant: Read {"path":"a.png"}',
        'assistant: Task {"prompt":"count pears"}',
        "tool: Read apples\n[image]",
        "tool: Task failed: failed",
        "system: [Request interrupted by user]",
        "system: <ide_opened_file>a.py</ide_opened_file>",
        "user: ask again\n[image]",
        "user: and hurry",
        "system: It was about fruit.",
        "assistant: done",
    ]
    assert (conversation["title"], conversation["folder"]) == ("Fruit", "/project")
    assert conversation["createdAt"] == 1740823200000
    assert await spent(api) == (5 * 123, 63, pytest.approx((5 * (3 * 3 + 20 * 3.75 + 100 * 0.3) + 63 * 15) / 1e6))


@pytest.mark.parametrize(("figure", "counted"), [(7.0, 7), ("7", 7), ("n/a", 0), (-1, 0)])
async def test_an_odd_token_count_does_not_cost_a_reply_its_words(api, figure, counted):
    conversation = await imported(api, jsonl([user("u", None, "ask"), reply("a", "u", "m", text("so"), figure)]))

    assert (await shown(api, conversation), (await spent(api))[1]) == (["user: ask", "assistant: so"], counted)


async def test_a_subagent_of_claude_code_is_a_conversation_wherever_it_was_written(api):
    own_file = [user("z1", None, "count sloes", isSidechain=True, agentId="z")]
    await imported(api, jsonl(own_file))
    parent = await imported(api, jsonl(CLAUDE_CODE))

    children = [one for one in await conversations(api) if one["parentId"] == parent["id"]]
    assert [await shown(api, child) for child in children] == [
        ["user: count pears", "assistant: two pears"],
        ["user: count plums", "assistant: no plums"],
        ["user: count sloes"],
    ]


async def test_codex_shows_each_thing_once_and_nothing_that_was_rolled_back(api):
    conversation = await imported(api, jsonl(CODEX))

    assert await shown(api, conversation) == [
        "system: <environment_context>bash</environment_context>",
        "user: ask apples",
        "assistant: looking",
        'assistant: shell {"command":["ls"]}',
        'assistant: apply_patch {"input":"*** Begin Patch"}',
        "tool: apply_patch [image]",
        "tool: shell failed: no\napples",
        "system: It was about fruit.",
        "user: see\n[image]",
        "user: ask again",
        "assistant: done",
    ]
    assert (conversation["title"], conversation["folder"]) == ("Fruit", "/project")
    assert await spent(api) == (300, 30, pytest.approx(3 * (40 * 1.25 + 60 * 0.125 + 10 * 10) / 1e6))


async def test_turns_that_another_session_copied_are_counted_once(api):
    resumed = [record | {"sessionId": "s2"} for record in CLAUDE_CODE] + [reply("a6", "a5", "m4", text("more"), 1000)]
    spawned = meta("r2", source={"subagent": {"thread_spawn": {"parent_thread_id": "r1"}}})
    files = ([spawned, *CODEX, *turn(4, "go on", "gone on")], CODEX, resumed, CLAUDE_CODE)

    child, parent, *_ = [await imported(api, jsonl(records)) for records in files]

    assert (await spent(api))[:2] == (4 * 100 + 6 * 123, 40 + 63 + 1000)
    assert [one["parentId"] for one in await conversations(api) if one["id"] == child["id"]] == [parent["id"]]


async def outcome(api, pieces):
    """All that a new Agent has after it imported these, one after another."""
    await api.add_agent(name := f"a{uuid4().hex[:8]}")
    agent = f"/api/agents/{name}"
    for piece in pieces:
        await upload(api, piece, agent)
    found = await conversations(api, agent)
    transcripts = [await api.get(f"{agent}/conversations/{one['id']}/export?format=pi") for one in found]
    facts = [(one["title"], one["folder"], one["createdAt"], bool(one["parentId"])) for one in found]
    return facts, [parsed(one.content)[1:] for one in transcripts], await spent(api, agentId=found[0]["agentId"])


@BOTH
async def test_a_file_imported_in_pieces_equals_the_file_imported_whole(api, records):
    data, chance = jsonl(records), random.Random(1)
    every_line = [end + 1 for end, byte in enumerate(data) if byte == ord("\n")]
    whole = await outcome(api, [data])

    for cuts in (every_line, *(sorted(chance.sample(range(len(data)), 4)) for _ in range(4))):
        assert await outcome(api, [data[:cut] for cut in (*cuts, len(data))]) == whole, cuts


@BOTH
async def test_a_file_as_other_programs_save_it_gives_the_same(api, records):
    data = jsonl(records)
    whole = await outcome(api, [data])

    for saved in (codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n"), b"\n" + data.replace(b"\n", b"\n \n"), data.rstrip()):
        assert await outcome(api, [saved]) == whole


@BOTH
async def test_pi_opens_a_converted_session_and_goes_on_from_its_summary(api, records):
    transcript = api.transcript_file((await imported(api, jsonl(records)))["id"])

    opened = opened_by_pi(transcript)

    assert opened["entries"] == parsed(transcript.read_bytes())[1:] and not opened["rewrote"]
    assert opened["messages"][0]["summary"] == "It was about fruit."
    assert opened["messages"][-1]["content"] == [text("done")]
    assert '"thinking":"hmm"' in transcript.read_text()
    assert PIXELS not in transcript.read_text()
