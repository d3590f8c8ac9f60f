import asyncio
import gzip
import json
import sqlite3
import subprocess
from contextlib import closing

import msgspec
import pytest

from tests.support.daemon import TURNLOG, A, in_process
from turnlog.events.catalog import EVENTS
from turnlog.events.conversation_v1 import ConversationCreatedV1, ConversationRenamedV1, CreationV1

LIST = f"{A}/conversations"
WORD = "xylophonequartz"
ERASED = "(erased title)"


async def turnlog(*words, code=0):
    done = await asyncio.to_thread(subprocess.run, [*TURNLOG, *map(str, words)], capture_output=True, text=True)
    assert done.returncode == code, done
    return done.stdout


def files_with_word(home):
    return [path.name for path in home.rglob("*") if path.is_file() and WORD.encode() in path.read_bytes()]


async def made(api, title):
    body = await api.creation(title=title)
    await api.ok("POST", LIST, body)
    return body["requestId"], body


async def rename(api, conversation, title, revision=1):
    await api.ok("PATCH", f"{LIST}/{conversation}", {"title": title, "expectedTitleRevision": revision})


async def logged_titles(api, conversation):
    events = await api.events(stream=f"conversation:{conversation}")
    return [event["data"]["title"] for event in events if "title" in event["data"]]


@pytest.mark.parametrize("how", ["purge", "clear", "delete the Agent"])
async def test_erased_titles_are_in_no_file_of_the_home_or_a_new_backup(api, tmp_path, how):
    await api.new(other := await api.add_agent("other"), title="Stays")
    first, _ = await made(api, f"{WORD} one")
    await rename(api, first, f"{WORD} two")
    await api.ok("POST", f"{LIST}/{first}/fork", await api.creation())
    await api.ok("POST", f"{LIST}/{first}/fork", await api.creation(title=f"{WORD} three"))
    exported = (await api.get(f"{LIST}/{first}/export", params={"format": "pi"})).content
    assert (await api.post(f"{LIST}/import", params={"name": f"{WORD}.jsonl"}, content=exported)).is_success
    assert (await api.read("/api/search", q=WORD))["total"] == 4 and files_with_word(api.home)

    if how == "purge":
        for conversation in (await api.read(LIST))["conversations"]:
            await api.ok("DELETE", f"{LIST}/{conversation['id']}")
    else:
        await api.ok(*(("POST", f"{LIST}/clear", {"confirm": True}) if how == "clear" else ("DELETE", A)))
    assert files_with_word(api.home) == []
    assert await logged_titles(api, first) == [ERASED, ERASED]
    assert (await api.read(f"{other}/conversations"))["conversations"][0]["title"] == "Stays"
    await turnlog("backup", "create", tmp_path / "b.tgz")
    assert WORD.encode() not in gzip.decompress((tmp_path / "b.tgz").read_bytes())


async def test_each_earlier_title_is_told_until_the_purge_and_never_exported(api, tmp_path):
    conversation, _ = await made(api, f"{WORD} one")
    await rename(api, conversation, f"{WORD} two")
    events = await api.events(stream=f"conversation:{conversation}")
    for event in events:
        assert msgspec.convert(event["data"], EVENTS[f"{event['type']}.v1"]).title.startswith(WORD)
    assert events[0]["data"]["request"]["title"] == f"{WORD} one"

    async def told():
        replay = ("replay", "--until", events[0]["position"])
        asked = (("log", "--conversation", conversation), ("explain", conversation), replay)
        return await asyncio.gather(*(turnlog("audit", *words, "--json") for words in asked))

    assert all(f"{WORD} one" in text for text in await told())
    assert WORD not in await turnlog("events", "export")
    await api.ok("DELETE", f"{LIST}/{conversation}")
    assert all(WORD not in text and ERASED in text for text in await told())
    await turnlog("verify")


async def test_earlier_titles_and_a_repeated_new_survive_a_restore(home, tmp_path):
    async with in_process(home) as api:
        conversation, body = await made(api, "One")
        await rename(api, conversation, "Two")
    await turnlog("backup", "create", tmp_path / "b.tgz")
    await turnlog("backup", "restore", tmp_path / "b.tgz", "--force")
    async with in_process(home) as api:
        assert await logged_titles(api, conversation) == ["One", "Two"]
        assert (await api.ok("POST", LIST, body))["conversation"]["title"] == "Two"
        for title in ("Two", None):
            assert (await api.post(LIST, json=body | {"title": title})).status_code == 409


async def test_a_conversation_with_a_damaged_title_is_listed_renamed_and_purged(api):
    conversation, _ = await made(api, "Whole")
    with closing(sqlite3.connect(api.home / "turnlog.db")) as db, db:
        db.execute("UPDATE texts SET body = x'ff' WHERE id IN (SELECT text_id FROM titles)")
    assert [found["title"] for found in (await api.read(LIST))["conversations"]] == ["(unreadable title)"]
    await rename(api, conversation, "Again")
    assert await logged_titles(api, conversation) == ["(unreadable title)", "Again"]
    assert conversation in await turnlog("verify", code=1)
    await api.ok("DELETE", f"{LIST}/{conversation}")
    await turnlog("verify")


async def test_a_new_of_format_1_is_still_a_repeat_and_its_title_leaves_the_answers(api):
    body, agent_id = await api.creation(title="Old"), (await api.read(A))["agent"]["id"]
    conversation = body["requestId"]
    stored = [
        ConversationCreatedV1(conversation, agent_id, "Old", (), CreationV1(None, 0, "Old")),
        ConversationRenamedV1(conversation, agent_id, "Older", 2),
    ]
    await api.service.store.write("owner", lambda tx: tx.emit(stored))
    assert (await api.ok("POST", LIST, body))["conversation"]["title"] == "Older"
    assert (await api.post(LIST, json=body | {"title": "Older"})).status_code == 409
    await rename(api, conversation, "New", 2)
    assert await logged_titles(api, conversation) == ["Old", "Older", "New"]
    await api.ok("DELETE", f"{LIST}/{conversation}")
    assert await logged_titles(api, conversation) == [ERASED] * 3
    assert "Old" not in json.dumps(await api.events()) + await turnlog("audit", "log")
