import asyncio
import io
import json

import pytest

from tests.support.coding_agents import CLAUDE_CODE, CODEX, reply, text, user
from tests.support.daemon import A, refusal
from tests.support.sessions import jsonl, parsed, said, session, upload
from tests.support.terminal import Cli
from turnlog.cli.commands.importing import LISTED_FILES
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import restore
from turnlog.services.imports import keeping, progress
from turnlog.services.maintenance.verify import verify
from turnlog.storage.home import Home
from turnlog.storage.readers import lines
from turnlog.wire.limits import KIB

COUNTED = said("assistant", "paid", provider="openai", model="gpt-5", usage={"input": 7, "output": 2})
FILES = {"claude-code": CLAUDE_CODE, "codex": CODEX, "pi": session([said("user", "ask"), COUNTED, said("user", "on")])}


async def imported(api, data, agent=A):
    response = await upload(api, data, agent)
    assert response.is_success, response.text
    return response.json()["conversation"]


async def exported(api, conversation, format="native", agent=A):
    response = await api.get(f"{agent}/conversations/{conversation['id']}/export", params={"format": format})
    assert response.is_success, response.text
    return response.content


async def listed(api):
    return (await api.read(f"{A}/conversations"))["conversations"][::-1]


async def used(api, agent="assistant"):
    return (await api.read("/api/usage", agentId=agent))["total"]


async def is_whole(home):
    return (await asyncio.to_thread(verify, Home(home))).damage == []


def talk(count, words="pears"):
    return [user(f"u{n}", f"u{n - 1}" if n else None, f"{words} {n}") for n in range(count)]


@pytest.mark.parametrize("format", FILES)
async def test_a_file_that_grows_by_any_bytes_ends_as_one_that_came_whole(api, format):
    data, other = jsonl(FILES[format]).replace(b"\n", b"\r\n"), await api.add_agent("other")
    whole = await imported(api, data, other)

    for end in range(len(data) // 3, len(data), 499):
        assert (await upload(api, data[:end])).status_code in (200, 409)
    grown = await imported(api, data)

    subagents = [grown["id"]] * 2 * (format == "claude-code")
    assert [one["parentId"] for one in await listed(api)] == [None, *subagents]
    assert await exported(api, grown) == data
    assert parsed(await exported(api, grown, "pi"))[1:] == parsed(await exported(api, whole, "pi", other))[1:]
    facts = ("title", "createdAt", "updatedAt", "folder", "importedFrom")
    assert [grown[fact] for fact in facts] == [whole["title"], 1740823200000, 1740823200000, "/project", format]
    assert await used(api) == await used(api, "other") and (await used(api))["costUsd"] > 0
    assert await is_whole(api.home)


async def test_a_request_counts_once_with_its_largest_figures_whichever_file_has_it(api):
    asked = user("u1", None, "ask")
    for name, output in (("first", 5), ("resumed", 40), ("forked", 9)):
        records = [asked, reply("a1", "u1", "m1", text("so"), output)]
        await imported(api, jsonl([record | {"sessionId": name} for record in records]))

    total = await used(api)
    assert (len(await listed(api)), total["inputTokens"], total["outputTokens"]) == (3, 123, 40)


async def test_a_subagent_finds_its_parent_even_if_it_comes_first(api):
    child = await imported(api, jsonl([user("x", None, "count pears", isSidechain=True, agentId="a")]))
    parent = await imported(api, jsonl(CLAUDE_CODE))

    parents = {one["id"]: one["parentId"] for one in await listed(api)}
    assert (child["title"], parents[child["id"]], parents[parent["id"]]) == ("count pears", parent["id"], None)
    assert parent["id"] in (await api.get(f"/agents/assistant/conversations/{child['id']}")).text


async def test_a_rewritten_or_shortened_file_destroys_nothing_and_an_erased_one_stays_away(api):
    data, rewritten = jsonl(talk(4)), jsonl(talk(5)).replace(b"pears 2", b"plums 2")
    first = await imported(api, data)

    assert await imported(api, jsonl(talk(2))) == first
    second = await imported(api, rewritten)
    assert (await exported(api, first), await exported(api, second)) == (data, rewritten)

    await api.ok("DELETE", f"{A}/conversations/{first['id']}")
    for again in (data, jsonl(talk(9)), data.replace(b"pears 3", b"figs")):
        assert refusal(await upload(api, again)) == (409, "nothing_to_import")
    assert (await imported(api, rewritten + jsonl(talk(6)[5:])))["id"] == second["id"]


async def test_what_was_said_and_named_here_stays_when_the_file_grows(api):
    conversation = (await imported(api, jsonl(talk(1))))["id"]
    path = f"{A}/conversations/{conversation}"
    await api.ok("POST", f"{path}/select", {"expectedSelection": await api.selection()})
    await api.chat("said here")
    await api.ok("PATCH", path, {"title": "Mine", "expectedTitleRevision": 1})

    grown = await imported(api, jsonl([*talk(2), {"type": "ai-title", "aiTitle": "Theirs", "sessionId": "s1"}]))

    assert (grown["title"], await api.asked(conversation)) == ("Mine", ["pears 0", "said here", "pears 1"])


async def test_a_subagent_that_names_only_itself_has_the_parent_whose_folder_it_lies_in(api):
    parent = await imported(api, jsonl([user("a", None, "delegate") | {"sessionId": "s1"}]))
    child = jsonl([user("b", None, "search") | {"sessionId": "agent-a1", "agentId": "a1", "isSidechain": True}])

    params = {"name": "projects/-demo/s1/subagents/agent-a1.jsonl"}
    response = await api.post(f"{A}/conversations/import", content=child, params=params)

    assert response.json()["conversation"]["parentId"] == parent["id"]


async def test_a_long_session_goes_on_in_linked_conversations_and_a_long_line_is_cut(api, monkeypatch, tmp_path):
    monkeypatch.setattr(keeping, "TRANSCRIPT_FULL_BYTES", 100 * KIB)
    monkeypatch.setattr(progress, "BATCH_BYTES", 30 * KIB)
    monkeypatch.setattr(lines, "IMPORT_LINE_BYTES", 100 * KIB)
    records = [*talk(200, "pears" * 200), user("long", "u199", 'é"\\🙂\x01' * 90_000), user("end", "long", "the end")]
    data = jsonl(records[:201], ensure_ascii=False) + jsonl(records[201:])

    last, *others = await asyncio.gather(*(imported(api, data) for _ in range(3)))

    parts = await listed(api)
    assert len(parts) > 2 and [one["continuesId"] for one in parts] == [None] + [one["id"] for one in parts[:-1]]
    assert {one["id"] for one in (last, *others)} == {parts[-1]["id"]}
    *short, long, end = [words for part in parts for words in await api.asked(part["id"])]
    assert (short, end) == ([record["message"]["content"] for record in records[:200]], "the end")
    assert long.startswith('é"\\🙂\x01' * 1000) and long.endswith("the original file has the rest]")
    assert await exported(api, parts[1]) == data and await is_whole(api.home)


async def test_a_long_line_keeps_a_bounded_text_however_many_strings_share_it(api, monkeypatch):
    monkeypatch.setattr(lines, "TEXT_BYTES", 200 * KIB)
    whole, blocks = "🙂" + "plums" * 20_000, [text(f"🙂 part{number} " + "pears" * 10_000) for number in range(40)]

    conversation = await imported(api, data := jsonl([user("a", None, whole), user("b", "a", blocks)]))

    short, long = await api.asked(conversation["id"])
    assert short == whole and long.startswith(blocks[0]["text"]) and long.endswith("the original file has the rest]")
    assert "part39" in long and len(long) < 300 * KIB
    assert await exported(api, conversation) == data


def test_a_long_line_keeps_its_images_and_one_of_plain_ascii_keeps_everything(monkeypatch):
    monkeypatch.setattr(lines, "TEXT_BYTES", 200 * KIB)
    image = {"type": "image", "data": "AAAA" * 100_000}
    records = [{"content": [image, text(start + "pears" * 20_000)]} for start in ("", "🙂")]

    plain, wide = (json.loads(line.text) for line in lines.lines(io.BytesIO(jsonl(records)), 0))

    kept, cut = wide["content"]
    assert plain == records[0]
    assert kept == image and cut["text"].endswith("the original file has the rest]")


async def test_a_folder_s_sessions_that_have_only_just_begun_wait(api, tmp_path):
    (folder := tmp_path / "sessions").mkdir()
    (folder / "empty.jsonl").touch()
    (folder / "half.jsonl").write_bytes(jsonl(CODEX)[:40])

    answer = await Cli(tmp_path)("conversation", "import", "assistant", "sessions")

    assert "0 imported. 1 left out" in answer.out + answer.err


async def test_the_original_is_in_a_backup_checked_by_verify_and_erased_with_its_conversation(api, tmp_path):
    conversation = await imported(api, data := jsonl([one for one in CLAUDE_CODE if not one.get("isSidechain")]))
    await asyncio.to_thread(create, Home(api.home), tmp_path / "backup")
    await asyncio.to_thread(restore, tmp_path / "backup", Home(tmp_path / "restored"))
    packed, database = keeping_of(data), tmp_path / "restored/turnlog.db"
    assert await is_whole(database.parent) and packed in database.read_bytes()

    database.write_bytes(database.read_bytes().replace(packed, packed[::-1]))
    (damage,) = (await asyncio.to_thread(verify, Home(database.parent))).damage
    assert damage.thing == f"The original file of conversation {conversation['id']}"

    await api.ok("DELETE", f"{A}/conversations/{conversation['id']}")
    files = b"".join(path.read_bytes() for path in api.home.rglob("*") if path.is_file())
    assert packed not in files and b"/project" not in files and b"Fruit" not in files


def keeping_of(data):
    return progress.native.packed(data)[20:60]


async def test_the_command_sends_only_what_changed_and_passes_over_what_was_erased(api, tmp_path):
    files = FILES | {"unbegun": CLAUDE_CODE[:1]}
    (folder := tmp_path / "sessions").mkdir()
    for name, records in files.items():
        (folder / f"{name}.jsonl").write_bytes(jsonl(records))
    words, cli = ("conversation", "import", "assistant", "sessions"), Cli(tmp_path)
    claude, *_ = json.loads((await cli(*words, "--json")).out)["conversations"]
    assert (await cli("conversation", "export", "assistant", claude["id"], "--format", "native")).stdout == jsonl(
        CLAUDE_CODE
    )
    await api.ok("DELETE", f"{A}/conversations/{claude['id']}")
    events = await api.events()

    done = await cli(*words)
    assert "2 imported (2 unchanged). 2 left out" in done.out + done.err and await api.events() == events

    assert len(json.loads((await cli(*words, "--again", "--json")).out)["conversations"]) == 3


async def test_the_command_lists_only_so_many_of_a_folder_s_sessions_and_imports_them_all(api, tmp_path):
    (folder := tmp_path / "sessions").mkdir()
    (folder / "empty.jsonl").touch()
    for number in range(LISTED_FILES + 2):
        (folder / f"pears-{number:03}.jsonl").write_bytes(jsonl([{"type": "session", "id": str(number)}]))

    done = await Cli(tmp_path)("conversation", "import", "assistant", "sessions/pears-000.jsonl", "sessions")

    assert f"{LISTED_FILES + 2} imported.\n" in done.out + done.err
    assert done.out.count("pears-") == LISTED_FILES + 1 and "pears-000" in done.out
