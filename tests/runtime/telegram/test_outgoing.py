from tests.runtime.telegram.chat import failed_sends, hold_file, pair, quiet, status_of
from tests.support.bot_api import OWNER, SECRET
from tests.support.daemon import eventually, in_process


async def test_flood_control_is_waited_out_and_the_reply_arrives_once(api, bot):
    await pair(api, bot)
    bot.flood("sendMessage", 1)
    bot.say("hello")
    await eventually(bot.texts)
    await quiet(api, bot)
    assert (len(bot.texts()), bot.too_early, await failed_sends(api)) == (1, 0, [])


async def test_a_reply_of_2049_emoji_is_split_and_whole(api, scripted, bot):
    await pair(api, bot)
    scripted.say("😀" * 2049)
    bot.say("smile")
    await eventually(lambda: len(bot.texts()) == 2)
    assert "".join(bot.texts()) == "😀" * 2049


async def test_a_refused_document_is_recorded_as_failed_and_stays_saved(api, bot):
    await pair(api, bot)
    (api.workspace / "a.txt").write_bytes(b"kept")
    bot.refuse("sendDocument", 500, "Internal Server Error")
    bot.say("/deliver a.txt")
    await eventually(lambda: failed_sends(api))
    await quiet(api, bot)
    (result,) = (await api.read("/api/results"))["results"]
    assert (await api.get(f"/api/results/{result['id']}/download")).content == b"kept"
    assert (bot.calls["sendDocument"], bot.documents()) == (1, [])


async def test_a_file_goes_to_the_chat_under_its_name_unless_it_was_asked_for_elsewhere(api, bot):
    await pair(api, bot)
    await api.deliver("web.txt", b"asked over HTTP")
    (api.workspace / "見積 é.pdf").write_bytes(b"asked in the chat")
    bot.say("/deliver 見積 é.pdf")
    await eventually(bot.documents)
    await quiet(api, bot)
    assert bot.documents() == [(OWNER, "見積 é.pdf", b"asked in the chat")]
    report = (await api.get("/audit/report")).text
    assert "<b>1</b> Files sent to Telegram" in report and f"chat {OWNER}. It is 見積 é.pdf." in report


async def test_a_line_break_in_its_name_does_not_keep_a_file_from_the_chat(api, scripted, bot):
    await pair(api, bot)
    (api.workspace / "a\nb.txt").write_bytes(b"whole")
    scripted.call("deliver_file", path="a\nb.txt")
    bot.say("send it")
    await eventually(bot.texts)
    await quiet(api, bot)
    assert bot.documents() == [(OWNER, "a_b.txt", b"whole")]


async def test_a_kill_between_a_send_and_its_receipt_is_a_failure_and_nothing_is_sent_again(home, process, bot):
    async with process.start().api() as api:
        await pair(api, bot)
        announcement, approval = await hold_file(api, bot)
        await quiet(api, bot)
        bot.receipts.clear()
        bot.press(announcement, "approve")
        await eventually(bot.documents)
        assert await status_of(api, approval) == "delivering"
        process.kill()
    bot.receipts.set()
    async with in_process(home) as api:
        before = len(bot.texts())
        bot.say("still there?")
        await eventually(lambda: len(bot.texts()) > before)
        await quiet(api, bot)
        assert await status_of(api, approval) == "delivery_failed" and len(await failed_sends(api)) == 1
        assert (await api.get(f"/api/results/{approval['resultId']}/download")).content == b"captured"
    assert bot.documents() == [(OWNER, "a.txt", b"captured")]
    assert SECRET not in process.log.read_text()
