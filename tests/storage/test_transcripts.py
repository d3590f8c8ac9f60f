"""History is whole, or it is said to be unavailable."""

import asyncio
import os

import pytest

from tests.support.daemon import A, events_in, in_process
from turnlog.services.conversations import history
from turnlog.storage.transcripts.transcript import Transcript

UNAVAILABLE = (409, "conversation_unavailable")


def linked(file):
    file.symlink_to(file.rename(file.with_name("elsewhere")))


def swap(file, old, new):
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new))


def backdated(file):
    before = file.stat()
    swap(file, b"first", b"frist")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def lines(file):
    return file.read_bytes().splitlines(keepends=True)


def drop_last_line(file):
    file.write_bytes(b"".join(lines(file)[:-1]))


DAMAGE = {
    "missing": lambda file: file.unlink(),
    "a link": linked,
    "a FIFO": lambda file: (file.unlink(), os.mkfifo(file)),
    "a folder": lambda file: (file.unlink(), file.mkdir()),
    "altered": lambda file: swap(file, b"first", b"frist"),
    "altered and backdated": backdated,
    "header altered": lambda file: swap(file, b'"version":3', b'"version":2'),
    "NUL bytes inside": lambda file: swap(file, b"first", bytes(5)),
    "a line added": lambda file: file.write_bytes(file.read_bytes() + lines(file)[-1]),
    "cut at a line": drop_last_line,
    "cut by a byte": lambda file: os.truncate(file, file.stat().st_size - 1),
    "emptied": lambda file: os.truncate(file, 0),
    "over 64 MiB": lambda file: os.truncate(file, 64 * 2**20 + 1),
}


def footprint(folder):
    return {path: (path.lstat().st_size, path.lstat().st_ctime_ns) for path in folder.iterdir()}


@pytest.fixture
async def file(api):
    """The transcript of a selected conversation with two turns."""
    conversation = await api.new()
    await api.chat("first")
    await api.chat("second")
    await asyncio.sleep(0.02)  # file times move in ticks
    return api.transcript_file(conversation)


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
async def test_a_damaged_transcript_is_unavailable_and_untouched_while_rename_and_new_work(api, file, damage):
    path, selection, events = f"{A}/conversations/{file.stem}", await api.selection(), await api.events()
    damage(file)
    before = footprint(file.parent)

    assert await api.refused("POST", f"{A}/chat", await api.message("third")) == UNAVAILABLE
    assert await api.refused("POST", f"{A}/runs", {"message": "third", "conversationId": file.stem}) == UNAVAILABLE
    assert await api.refused("GET", path) == UNAVAILABLE
    assert await api.refused("GET", path, limit=1) == UNAVAILABLE
    head = await api.read(f"{A}/sessions/head")
    assert (head["unavailable"], head["selection"]) == (True, selection)
    assert await api.read(f"{A}/sessions/messages") == {"messages": [], "selection": selection, "head": head}
    assert await api.events() == events

    await api.ok("PATCH", path, {"title": "Damaged", "expectedTitleRevision": 1})
    assert [found["title"] for found in (await api.read(f"{A}/conversations"))["conversations"]] == ["Damaged"]
    assert footprint(file.parent) == before
    fresh = await api.new()
    await api.chat("again")
    assert await api.asked(fresh) == ["again"]


async def test_a_transcript_that_is_put_back_is_available_again(api, file):
    whole = file.read_bytes()
    file.unlink()
    assert (await api.read(f"{A}/sessions/head"))["unavailable"]
    file.write_bytes(whole)

    assert (await api.read(f"{A}/sessions/head"))["size"] == len(whole)
    await api.chat("third")
    assert await api.asked(file.stem) == ["first", "second", "third"]


async def test_a_transcript_that_changes_under_the_reader_is_unavailable(api, file, monkeypatch):
    entries = Transcript.entries

    def meddled(self, span):
        found = entries(self, span)
        file.write_bytes(file.read_bytes().replace(b"first", b"frist"))
        return found

    monkeypatch.setattr(Transcript, "entries", meddled)
    assert await api.refused("GET", f"{A}/conversations/{file.stem}") == UNAVAILABLE


async def test_a_run_that_replaces_torn_remains_under_the_reader_is_no_change(api, file):
    store, agent = api.service.store, file.parents[1].name
    file.write_bytes(file.read_bytes() + bytes(2000))

    with history.unchecked(store.db, store.home, agent, file.stem) as transcript:
        await api.chat("third")
        transcript.check([])
        assert len(list(history.backwards(store.db, file.stem, transcript))) == 4


async def test_file_times_and_unknown_transcripts_choose_nothing(home):
    async with in_process(home) as api:
        older, newer = await api.new(), await api.new()
    os.utime(api.transcript_file(older), (2**32, 2**32))
    stranger = api.transcript_file(older).with_name("stranger.jsonl")
    stranger.write_bytes(api.transcript_file(older).read_bytes())

    async with in_process(home) as api:
        assert (await api.chat("hello"))[0]["conversationId"] == newer
        assert [found["id"] for found in (await api.read(f"{A}/conversations"))["conversations"]] == [newer, older]
    assert stranger.exists()


async def test_unicode_line_separators_stay_inside_their_message(api):
    text, conversation = "a\u2028b\u2029c\u0085d\r\ne", await api.new()

    assert [event["text"] for event in events_in(await api.chat(text), "user_message")] == [text]
    assert await api.asked(conversation) == [text]
    assert len(api.transcript_file(conversation).read_text().splitlines()) == 3


async def test_during_a_run_readers_see_the_messages_so_far(api, file, scripted):
    scripted.call("list_files")
    held = scripted.say("done", hold=True)
    run = await api.run("third", conversationId=file.stem, wait=False)
    await scripted.received(2)

    during = await api.read(f"{A}/sessions/messages")
    assert [message["role"] for message in during["messages"][4:]] == ["user", "assistant", "tool"]
    assert (during["head"]["unavailable"], during["head"]["size"]) == (False, file.stat().st_size)
    held.release()
    await api.ended(run["runId"])
    assert (await api.messages(file.stem))[:-1] == during["messages"]


@pytest.mark.parametrize(
    "damage", [lambda file: swap(file, b"third", b"thrid"), drop_last_line], ids=["altered", "cut"]
)
async def test_damage_to_the_lines_of_a_run_in_progress_is_noticed_at_once(api, file, scripted, damage):
    held = scripted.say(hold=True)
    run = await api.run("third", conversationId=file.stem, wait=False)
    await scripted.received(1)
    await asyncio.sleep(0.02)
    damage(file)

    assert await api.refused("GET", f"{A}/conversations/{file.stem}") == UNAVAILABLE
    held.release()
    await api.ended(run["runId"])
    assert await api.refused("GET", f"{A}/conversations/{file.stem}") == UNAVAILABLE


async def test_readers_that_race_the_daemons_own_appends_see_only_a_growing_history(api, file):
    async def talk():
        for _ in range(25):
            await api.chat("/ls")

    async def watch():
        seen = []
        while not talking.done():
            now = await api.messages(file.stem)
            assert now[: len(seen)] == seen
            seen = now

    talking = asyncio.create_task(talk())
    await asyncio.gather(talking, watch(), watch())
