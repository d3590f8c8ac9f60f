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


async def test_a_held_message_arrives_whole_or_says_that_it_is_cut(api, bot):
    await pair(api, bot)
    await api.set_posture("user", "assistant", "approval_required")
    for text in ("x" * 3000 + "end", "y" * 20_000):
        await api.post(f"{A}/chat", json=await api.message(text))
    await eventually(lambda: len([sent for sent in bot.sent if sent.buttons]) == 2)
    assert "x" * 3000 + "end" in "".join(bot.texts())
    assert "only the start of 20,000 characters" in "".join(bot.texts())
