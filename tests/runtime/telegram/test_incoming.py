import pytest

from tests.runtime.telegram.chat import DAY, code_for, logged, pair, paired_chats, quiet, uploads
from tests.support.bot_api import DOWNLOAD_BYTES, GROUP, OWNER, STRANGER
from tests.support.daemon import eventually, in_process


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
