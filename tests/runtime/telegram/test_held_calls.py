from tests.runtime.telegram.chat import pair, quiet, status_of
from tests.support.daemon import A, eventually


async def test_a_long_call_arrives_whole_before_its_buttons_and_a_chat_is_one_person(api, scripted, bot):
    await api.ok("PATCH", A, {"holdTools": ["write_file"]})
    await api.set_posture("user", "assistant", "allow", secondPerson=True)
    await pair(api, bot)
    scripted.call("write_file", path="a.txt", content="x" * 9000 + "\u200bend")
    scripted.say("Left alone")
    bot.say("go")
    (asking,) = await eventually(lambda: [sent for sent in bot.sent if sent.buttons])
    assert asking is bot.sent[-1] and "x" * 9000 + "\\u200bend" in "".join(bot.texts())
    (held,) = await api.pending()
    bot.press(asking, "approve")
    await quiet(api, bot)
    assert await status_of(api, held) == "pending"
    bot.press(asking, "deny")
    await eventually(lambda: "Left alone" in bot.texts())
