import json
import re

import pytest

from tests.support.daemon import NOTHING_SELECTED, A, eventually, refusal
from tests.support.pi import opened_by_pi, written_by_pi
from tests.support.sessions import AT, TALK, jsonl, parsed, said, session, upload
from tests.support.terminal import Cli, Terminal
from turnlog.wire.errors import TooLarge
from turnlog.wire.limits import IMPORT_BYTES


async def imported(api, data, agent=A):
    response = await upload(api, data, agent)
    assert response.is_success, response.text
    return response.json()["conversation"]["id"]


async def exported(api, conversation, format="pi"):
    response = await api.get(f"{A}/conversations/{conversation}/export", params={"format": format})
    assert response.status_code == 200, response.text
    return response.content


async def found(api, words):
    return {hit["conversationId"] for hit in (await api.read("/api/search", q=words))["hits"]}


async def continued(api, model, conversation):
    """Resume and chat. Checks the request by Anthropic's rules, which are the strictest, and gives its text."""
    await api.ok("PATCH", A, {"model": "anthropic:scripted"})
    await api.ok("POST", f"{A}/conversations/{conversation}/select", {"expectedSelection": await api.selection()})
    ended = (await api.chat("go on"))[-1]["exit"]
    assert (ended["kind"], ended["conversationId"]) == ("completed", conversation), ended
    messages, waiting, used = model.requests[-1]["messages"], [], []
    assert messages[0]["role"] == messages[-1]["role"] == "user"
    for message in messages:
        blocks = message["content"]
        assert blocks and all(block["text"].strip() for block in blocks if block["type"] == "text")
        assert [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"] == waiting
        used += (waiting := [block["id"] for block in blocks if block["type"] == "tool_use"])
    assert len(used) == len(set(used)) and all(re.fullmatch(r"[\w-]+", one, re.ASCII) for one in used)
    return json.dumps(messages)


def pi_context(folder, data):
    (folder / "for-pi.jsonl").write_bytes(data)
    return opened_by_pi(folder / "for-pi.jsonl")["messages"]


@pytest.fixture(scope="module")
def by_pi(tmp_path_factory):
    return written_by_pi(tmp_path_factory.mktemp("pi"))


@pytest.mark.parametrize("version", [1, 2, 3])
async def test_each_version_imports_unselected_and_can_be_found_and_continued(model, api, version):
    conversation = await imported(api, jsonl(session(version=version)))

    assert await api.selection() == NOTHING_SELECTED
    roles = [message["role"] for message in await api.messages(conversation)]
    assert roles == ["user", "assistant", "user", "assistant", "tool", "user", "assistant"]
    assert await eventually(lambda: found(api, "bananas")) == {conversation}
    sent = await continued(api, model, conversation)
    assert all(words in sent for words in ("ask apples", "yellow", "answer cherries"))
    assert await api.asked(conversation) == ["ask apples", "ask bananas", "ask cherries", "go on"]


@pytest.mark.parametrize("version", [1, 2, 3])
async def test_pi_sees_the_same_context_in_the_export_of_each_version(model, api, tmp_path, version):
    kept = {"firstKeptEntryIndex": 4} if version == 1 else {"firstKeptEntryId": "e3"}
    compaction = {"type": "compaction", "timestamp": AT, "summary": "So far", "tokensBefore": 9, **kept}
    hook = said("custom" if version == 3 else "hookMessage", "from a hook", customType="hook", display=True)
    original = jsonl(session([*TALK, compaction, hook], version))
    conversation = await imported(api, original)

    assert pi_context(tmp_path, await exported(api, conversation)) == pi_context(tmp_path, original)
    last = (await api.messages(conversation))[-1]
    assert (last["role"], last["content"]) == ("system", "from a hook")
    sent = await continued(api, model, conversation)
    assert "So far" in sent and "ask bananas" in sent and "ask apples" not in sent


@pytest.mark.parametrize(
    ("name", "topics", "kept", "left_out"),
    [
        ("branched", ["apples", "cherries"], ["answer apples"], "abandoned"),
        ("compacted", ["apples", "bananas", "cherries"], ["Fruit was discussed.", "answer bananas"], "apples"),
    ],
)
async def test_a_session_that_pi_wrote_goes_on_and_back_to_pi(
    model, api, tmp_path, by_pi, name, topics, kept, left_out
):
    original = by_pi[name].read_bytes()
    conversation = await imported(api, original)

    assert await api.asked(conversation) == [f"ask {topic}" for topic in topics]
    assert await eventually(lambda: found(api, "cherries")) == {conversation}
    assert parsed(await exported(api, conversation))[1:] == parsed(original)[1:]
    sent = await continued(api, model, conversation)
    assert all(words in sent for words in (*kept, "answer cherries")) and left_out not in sent
    *earlier, question, reply = pi_context(tmp_path, await exported(api, conversation))
    assert earlier == pi_context(tmp_path, original)
    assert (question["content"][0]["text"], reply["content"][0]["text"]) == ("go on", "ok")


async def test_what_a_compaction_keeps_of_a_split_turn_reaches_the_model(model, api):
    compaction = {"type": "compaction", "timestamp": AT, "summary": "So far", "firstKeptEntryId": "e7"}

    sent = await continued(api, model, await imported(api, jsonl(session([*TALK, compaction]))))

    assert "So far" in sent and "answer cherries" in sent and "ask cherries" not in sent


async def test_history_shows_pis_other_kinds_of_message_as_system(api, by_pi):
    messages = await api.messages(await imported(api, by_pi["branched"].read_bytes()))

    summary, extension, shell = [message["content"] for message in messages if message["role"] == "system"]
    assert (summary, extension) == ("A dead end was tried.", "An extension spoke.")
    assert "ls" in shell and "notes.txt" in shell


async def test_unknown_entries_and_fields_survive(api):
    future = {"type": "future", "timestamp": AT, "message": "no object", "summary": {"n": 2**70}}
    block = {"type": "hologram", "depth": {"metres": 3}}
    lines = session([{**said("user", "hello", block, mood="calm"), "extra": [1.5, None]}, future, TALK[-1]])
    lines[0]["origin"] = {"tool": "other"}
    conversation = await imported(api, jsonl(lines))

    header, *entries = parsed(await exported(api, conversation))
    assert (header["origin"], entries) == ({"tool": "other"}, lines[1:])
    assert [message["content"] for message in await api.messages(conversation)] == ["hello", "answer cherries"]


@pytest.mark.parametrize("version", [1, 3])
async def test_the_same_file_is_one_conversation_however_it_was_saved(api, version):
    data = jsonl(session(version=version))
    first, events = await imported(api, data), await api.events()

    saved = (data, data.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + data, b"\n" + data.replace(b"\n", b"\n \n"))
    for again in (*saved, data.rstrip(), jsonl(session(version=version), separators=(",", ":"))):
        assert await imported(api, again) == first
    assert await api.events() == events
    assert await imported(api, jsonl(session([*TALK, said("user", "more")], version))) == first
    assert await imported(api, data, await api.add_agent("other")) != first


async def test_an_erased_file_comes_back_only_when_asked_for(api):
    await api.ok("DELETE", f"{A}/conversations/{await imported(api, jsonl(session()))}")

    assert refusal(await upload(api, jsonl(session()))) == (409, "nothing_to_import")
    reply = await api.post(f"{A}/conversations/import", params={"again": True}, content=jsonl(session()))
    again = reply.json()["conversation"]["id"]

    assert len(await api.asked(again)) == 3
    assert await imported(api, jsonl(session())) == again


def third(**fields):
    return json.dumps({**session()[2], **fields}).encode()


DAMAGE = {
    "cut": third()[:40],
    "not an object": b"[1]",
    "NUL bytes": b"\0" * 8,
    "not UTF-8": third(note="?").replace(b"?", b"\xff"),
    "too deep": third(note="?").replace(b'"?"', b"[" * 100_000 + b"]" * 100_000),
    "no id": third(id=None),
    "repeated id": third(id="e0"),
    "its own parent": third(parentId="e1"),
    "message is no object": third(message=5),
    "second header": json.dumps(session()[0]).encode(),
}


async def test_a_damaged_line_is_refused_by_its_number_and_nothing_is_kept(api):
    lines, events = jsonl(session()).splitlines(), await api.events()

    for kind, damaged in DAMAGE.items():
        response = await upload(api, b"\n".join([*lines[:2], b"", damaged, *lines[3:]]))
        assert response.status_code == 400, (kind, response.text)
        assert "old.jsonl" in response.text and "line 4" in response.text.lower(), (kind, response.text)
    assert await api.events() == events
    assert not [path for path in api.home.rglob("*") if path.is_file() and b"ask apples" in path.read_bytes()]


async def test_what_is_no_pi_session_of_a_known_version_is_refused(api):
    for data in (b"", b"\n", jsonl(session()[1:]), jsonl(session(version=4)), jsonl(session(version="3"))):
        response = await upload(api, data)
        assert refusal(response) == (400, "invalid_request") and "old.jsonl" in response.text


async def test_half_an_emoji_does_not_cost_the_session(model, api):
    conversation = await imported(api, jsonl(session([said("user", "cut \ud83d whole 🙂 \\ud83d"), TALK[-1]])))

    assert await api.asked(conversation) == ["cut \ufffd whole 🙂 \\ud83d"]
    assert "whole" in await continued(api, model, conversation)


async def test_unicode_line_separators_stay_inside_one_message_in_every_format(api):
    text = "one\u2028two\u2029three\x85four"
    conversation = await imported(api, jsonl(session([said("user", text)]), ensure_ascii=False))

    assert await api.asked(conversation) == [text]
    assert parsed(await exported(api, conversation))[1]["message"]["content"][0]["text"] == text
    assert json.loads(await exported(api, conversation, "json"))["messages"] == await api.messages(conversation)
    assert text in (await exported(api, conversation, "md")).decode()


async def test_an_export_of_an_altered_transcript_is_refused(api):
    conversation = await imported(api, jsonl(session()))
    path = api.transcript_file(conversation)
    path.write_bytes(path.read_bytes().replace(b"answer cherries", b"answer CHERRIES"))

    for format in ("pi", "md", "json"):
        refused = await api.refused("GET", f"{A}/conversations/{conversation}/export", format=format)
        assert refused == (409, "conversation_unavailable")


async def test_a_file_over_the_limit_is_refused_by_name(client, tmp_path):
    with (tmp_path / "huge.jsonl").open("wb") as file:
        file.truncate(IMPORT_BYTES + 1)

    with pytest.raises(TooLarge, match=r"huge\.jsonl.*limit for a session file"):
        await client.agent("assistant").import_conversation(tmp_path / "huge.jsonl")


async def test_one_bad_file_does_not_stop_a_folder_and_the_originals_stay(api, tmp_path):
    files = {"a.jsonl": b"{\n", "b.jsonl": jsonl(session(version=1)), "deep/c.jsonl": jsonl(session()), "d.txt": b"?"}
    for name, data in files.items():
        (tmp_path / "old" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "old" / name).write_bytes(data)

    done = await Cli(tmp_path)("conversation", "import", "assistant", "absent.jsonl", "old", "--json", code=1)

    assert len(json.loads(done.out)["conversations"]) == (await api.read(f"{A}/conversations"))["total"] == 2
    assert "absent.jsonl" in done.err and "a.jsonl" in done.err and "d.txt" not in done.err
    assert {name: (tmp_path / "old" / name).read_bytes() for name in files} == files


async def test_export_is_exact_in_a_pipe_and_harmless_on_a_terminal(api, tmp_path):
    conversation = await imported(api, jsonl(session([said("user", "a\x1b]0;owned\x07b\r\n")])))
    words = ("conversation", "export", "assistant", conversation[:8], "--format", "md")

    assert (await Cli(tmp_path)(*words)).stdout == await exported(api, conversation, "md")
    terminal = Terminal(words, tmp_path)
    try:
        await terminal.sees(r"a\x1b]0;owned\x07b")
        assert await terminal.exit_code() == 0 and b"\x1b]" not in terminal.raw
    finally:
        terminal.close()
