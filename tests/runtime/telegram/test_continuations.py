from tests.runtime.telegram.chat import pair
from tests.support.daemon import A, eventually


async def test_the_run_that_continues_answers_the_chat_that_asked(api, bot):
    await pair(api, bot)
    await api.ok("PATCH", A, {"holdTools": ["deliver_file"]})
    (api.workspace / "a.txt").write_text("words")
    bot.say("/deliver a.txt")
    (announcement,) = await eventually(lambda: [sent for sent in bot.sent if sent.buttons])
    assert bot.documents() == []
    bot.press(announcement, "approve")
    await eventually(bot.documents)
