import asyncio

import pytest

from tests.runtime.telegram.chat import DAY, code_for, logged, pair, paired_chats, quiet, uploads
from tests.support.bot_api import DOWNLOAD_BYTES, GROUP, OWNER, STRANGER
from tests.support.daemon import eventually, in_process
from turnlog.runtime.telegram import incoming


async def test_only_a_fresh_code_in_a_private_chat_pairs_and_everyone_else_is_ignored(api, bot, clock):
    stale = await code_for(api)
    clock.advance(DAY)
    bot.say(f"/start {stale}", STRANGER)
    code = await code_for(api)
    for text in ("hello", "/start", "/start wrong"):
        bot.say(text, STRANGER)
    bot.document("a.txt", b"unwanted", STRANGER)
    bot.say(f"/start {code}", GROUP, OWNER)
    bot.say(f"/start {code}")
    bot.say(f"/start {code}", STRANGER)
    bot.say("in a group", GROUP, OWNER)
    await quiet(api, bot)
    assert await paired_chats(api) == [OWNER] and [sent.chat for sent in bot.sent] == [OWNER]
    await api.ok("DELETE", f"/api/pairings/{OWNER}")
    bot.say("after unpairing")
    bot.say(f"/start {code}")
    await quiet(api, bot)
    assert await paired_chats(api) == [] and bot.calls["getFile"] == 0
    assert await api.events(type="telegram.received") == await api.events(type="run.started") == []


async def test_text_photos_and_documents_run_once_even_if_telegram_repeats_them_after_a_restart(home, bot):
    async with in_process(home) as api:
        await pair(api, bot)
        bot.confirming = False
        bot.say("first")
        bot.photo(b"full size", caption="second")
        bot.document("../見積 é.pdf", b"figures", caption="third")
        await logged(api, "send.ended", 4)
    bot.confirming = True
    bot.say("fourth")
    async with in_process(home) as api:
        await logged(api, "run.settled", 4)
        await quiet(api, bot)
        asked = await api.asked((await api.selection())["conversationId"])
        assert [text.split()[0] for text in asked] == ["first", "second", "third", "fourth"]
        assert uploads(api) == [b"figures", b"full size"] and len(bot.texts()) == 4


@pytest.mark.parametrize("restart", [False, True])
async def test_a_slow_download_lands_in_the_conversation_that_was_selected_when_it_came(home, bot, restart):
    async def lands(api):
        bot.downloads.set()
        await logged(api, "run.settled", 1)
        await quiet(api, bot)
        (asked,) = await api.asked(captured)
        assert "read this" in asked and uploads(api) == [b"slow"]
        assert await api.asked(later) == [] and await api.selection() == selection

    async with in_process(home) as api:
        await pair(api, bot)
        captured = await api.new()
        bot.downloads.clear()
        bot.document("a.txt", b"slow", caption="read this")
        await eventually(lambda: bot.calls["download"])
        later, selection = await api.new(), await api.selection()
        if not restart:
            return await lands(api)
    async with in_process(home) as api:
        return await lands(api)


@pytest.mark.parametrize("stated_size", [True, False])
async def test_a_file_over_the_download_limit_is_refused_by_naming_the_limit(api, bot, stated_size):
    await pair(api, bot)
    bot.document("big.bin", bytes(DOWNLOAD_BYTES + 1), stated_size=stated_size)
    bot.say("next")
    await eventually(lambda: len(bot.texts()) == 2)
    assert "20 M" in bot.texts()[0] and uploads(api) == []
    assert await api.asked((await api.selection())["conversationId"]) == ["next"]


async def test_a_message_with_parts_that_the_library_does_not_know_blocks_nothing(api, bot):
    await pair(api, bot)
    bot.say("hello", STRANGER, forward_origin={"type": "from_the_future"})
    bot.say("/write a.txt forwarded", forward_origin={"type": "from_the_future"})
    await quiet(api, bot)
    assert (api.workspace / "a.txt").read_text() == "forwarded"


async def asked_so_far(api, bot):
    await quiet(api, bot)
    return await api.asked((await api.selection())["conversationId"])


async def test_an_album_is_one_input_even_if_the_daemon_is_killed_between_its_parts(home, bot, process, monkeypatch):
    async with process.start().api() as api:
        await pair(api, bot)
        bot.confirming = False
        bot.photo(b"one", caption="Compare these", media_group_id="a")
        await logged(api, "telegram.received", 1)
        process.kill()
    bot.confirming, bot.down = True, True
    bot.photo(b"two", media_group_id="a")
    bot.photo(b"three", media_group_id="a")
    bot.photo(b"other", caption="Another album", media_group_id="b")
    monkeypatch.setattr(incoming, "ALBUM_SECONDS", 0.3)
    async with in_process(home) as api:
        await asyncio.sleep(0.6)  # an outage that outlasts the wait for more parts
        bot.down = False
        album, other = await asked_so_far(api, bot)
        assert album.startswith("Compare these") and album.count("uploads/") == 3 and other.startswith("Another")
        assert uploads(api) == [b"one", b"other", b"three", b"two"]


async def test_what_can_be_read_of_an_album_is_passed_on_and_the_rest_is_named(api, bot):
    await pair(api, bot)
    bot.other("video", caption="Holiday", media_group_id="a")
    bot.document("huge.bin", bytes(DOWNLOAD_BYTES + 1), media_group_id="a")
    bot.photo(b"beach", media_group_id="a")
    (asked,) = await asked_so_far(api, bot)
    assert asked.startswith("Holiday\n\n[Also sent, but not read: video, file huge.bin]") and uploads(api) == [b"beach"]
    assert all(words in bot.texts()[0] for words in ("video was not read", "huge.bin was not read", "rest was passed"))


async def test_what_is_not_read_gets_an_answer_and_its_caption_is_passed_on(api, bot):
    await pair(api, bot)
    for kind in ("voice", "sticker", "video"):
        bot.other(kind)
    bot.other("from_the_future", caption="What is this?")
    assert await asked_so_far(api, bot) == ["What is this?\n\n[Also sent, but not read: attachment]"]
    for text, what in zip(bot.texts(), ("voice message", "sticker", "video", "attachment"), strict=False):
        assert f"The {what} was not read." in text
    assert len(bot.texts()) == 5


async def test_a_quoted_message_reaches_the_agent(api, bot):
    await pair(api, bot)
    bot.say("Why?", reply_to_message={"text": "Sales fell.\nCosts rose.", "forward_origin": {"type": "new"}})
    bot.say("This?", reply_to_message={"text": "Sales fell.\nCosts rose."}, quote={"text": "Costs rose."})
    bot.say("Again", reply_to_message={"document": {"file_name": "sales.csv"}})
    assert await asked_so_far(api, bot) == [
        "[In reply to this message:]\n> Sales fell.\n> Costs rose.\n\nWhy?",
        "[In reply to this message:]\n> Costs rose.\n\nThis?",
        "[In reply to this message:]\n> [sales.csv]\n\nAgain",
    ]
