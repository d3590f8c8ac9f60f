"""A history that is answered from memory is as current, as checked and as erasable as any other."""

import pytest

from tests.support.daemon import A
from turnlog.services.conversations import recent
from turnlog.storage.transcripts import transcript


def remembered(api):
    return b"".join(b"".join(read) for read in api.service.histories._reads.values())


async def test_a_history_that_was_read_before_has_the_turns_since(api):
    path = f"{A}/conversations/{await api.new()}"
    for turns in range(3):
        assert await api.read(path) == await api.read(path) == await api.read(path, limit=100)
        assert len((await api.read(path))["messages"]) == 2 * turns
        await api.chat("hello")


async def test_an_alteration_is_refused_even_if_it_left_the_files_times_alone(api, monkeypatch):
    monkeypatch.setattr(transcript, "state_of", lambda status: (status.st_ino, status.st_size, 0, 0))
    path = f"{A}/conversations/{await api.new()}"
    await api.chat("hello")
    await api.read(path)
    (file,) = api.home.glob("agents/*/sessions/*")
    file.write_bytes(file.read_bytes().replace(b"hello", b"jello"))
    assert (await api.refused("GET", path))[1] == "conversation_unavailable"


@pytest.mark.parametrize("erased", ["{agent}/conversations/{conversation}", "{agent}"])
async def test_erased_words_leave_the_memory(api, erased):
    agent = await api.add_agent("other")
    conversation = (await api.run("quokka", agent))["conversationId"]
    await api.read(f"{agent}/conversations/{conversation}")
    assert b"quokka" in remembered(api)
    await api.ok("DELETE", erased.format(agent=agent, conversation=conversation))
    assert b"quokka" not in remembered(api)


async def test_the_oldest_reads_make_room(api, monkeypatch):
    monkeypatch.setattr(recent, "CACHE_BYTES", 30_000)
    for letter in "abcde":
        conversation = (await api.run(letter * 4000))["conversationId"]
        await api.read(f"{A}/conversations/{conversation}")
    assert len(remembered(api)) <= 30_000
    assert b"eeee" * 100 in remembered(api)
