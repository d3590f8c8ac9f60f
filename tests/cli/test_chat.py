import json

from tests.support.daemon import A, eventually

ESCAPES = "\x1b]0;owned\x07\x1b[2J\x9b31m\u202e[bold]x[/oops] :smile:"
SPELT_OUT = r"\x1b]0;owned\x07\x1b[2J\x9b31m\u202e[bold]x[/oops] :smile:"


async def selected(api):
    return (await api.selection())["conversationId"]


async def test_stored_text_is_printed_as_text(cli, api, scripted, terminal):
    conversation = await api.new(title="[bold]x[/oops]")
    assert "[bold]x[/oops]" in (await cli("conversation", "list", "assistant")).out
    scripted.say(ESCAPES, calls=[("read_file", {"path": ESCAPES})])
    live = terminal("chat", "assistant", ESCAPES)
    await live.sees(SPELT_OUT)
    assert await live.exit_code() == 0
    shown = [live.raw.decode(), (await cli("chat", "assistant", "hi", "--attach", ESCAPES, code=1)).err]
    for words in (["show"], ["runs"], ["show", "--json"]):
        shown.append((await cli("conversation", *words, "assistant", conversation)).out)
    for text in shown:
        assert "[bold]x[/oops]" in text
        assert not any(code in text for code in ("\x1b]", "\x07", "\x1b[2J", "\x9b", "\u202e"))
    assert json.loads(shown[-1])["messages"][0]["content"] == ESCAPES


async def test_a_message_arrives_as_it_was_given(cli, api):
    for words in (["- a list item"], ["-hello there"], ["--", "--json"], ["none"]):
        await cli("chat", "assistant", *words)
    printed = await cli("chat", "assistant", "-", "--json", input="two\nlines é\n".encode())
    frames = [json.loads(line) for line in printed.out.splitlines()]
    assert (frames[0]["kind"], frames[-1]["kind"]) == ("started", "done")
    assert await api.asked(await selected(api)) == ["- a list item", "-hello there", "--json", "none", "two\nlines é"]


async def test_every_attachment_is_sent_or_none(cli, api):
    for name in "ab":
        (cli.folder / name).write_text(name)
    assert "gone" in (await cli("chat", "assistant", "hi", "--attach", "a", "--attach", "gone", code=1)).err
    await cli("chat", "assistant", "--attach", "a", "--attach", "b", "hi")
    assert sorted(path.name for path in (api.workspace / "uploads").iterdir()) == ["a", "b"]


async def test_a_busy_agent_exits_3_and_a_cancelled_run_exits_1(cli, api, scripted):
    scripted.say("Thinking", hold=True)
    run = await cli.json("run", "start", "assistant", "go", "--no-wait")
    await scripted.received(1)
    await cli("chat", "assistant", "me too", code=3)
    await cli("cancel", "assistant")
    assert (await cli("run", "follow", run["runId"][:8], code=1)).err == "The run was cancelled.\n"
    scripted.say("Once only")
    again = await cli("run", "start", "assistant", "again", "--conversation", run["conversationId"][:8])
    assert again.out == "Once only\n"
    assert await api.asked(run["conversationId"]) == ["go", "again"]


async def test_ctrl_c_cancels_the_reply_and_the_chat_goes_on(cli, api, scripted, terminal):
    scripted.say("Half a thought", hold=True)
    scripted.say("A whole one")
    chat = terminal("chat", "assistant")
    await chat.enter("xylophone")
    await chat.sees("Half a thought")
    chat.type("\x03")
    await chat.sees("cancelled")
    await chat.sees(">")
    chat.type("\x1b[A")
    await chat.sees("xylophone")
    chat.type(" again\r")
    await chat.sees("A whole one")
    await chat.enter("/quit")
    assert await chat.exit_code() == 0
    assert await api.asked(await selected(api)) == ["xylophone", "xylophone again"]
    holders = [path for path in cli.folder.parent.rglob("*") if path.is_file() and b"xylophone" in path.read_bytes()]
    no_index = [path for path in holders if not path.name.startswith("search.db")]
    assert no_index == [api.transcript_file(await selected(api))]


async def test_a_conflict_shows_the_new_conversation_and_keeps_the_draft(cli, api, terminal):
    (cli.folder / "my notes.txt").write_text("notes")
    first = await api.new(title="First")
    chat = terminal("chat", "assistant")
    await chat.sees("First")
    await chat.enter("/attach my notes.txt")
    await chat.sees("next message")
    second = await api.new(title="Second")
    await chat.enter("draft")
    await chat.sees("Second")
    await chat.sees("draft")
    assert await api.asked(first) == await api.asked(second) == []
    chat.type("\r")
    assert await eventually(lambda: api.asked(second)) == ["draft\n\n[Attached: uploads/my notes.txt]"]


async def test_unavailable_history_offers_new_which_works(api, terminal):
    api.transcript_file(await api.new()).unlink()
    chat = terminal("chat", "assistant")
    await chat.sees("Type /new")
    await chat.enter("/new Fresh")
    await chat.sees("Fresh (")
    await chat.enter("hello")
    await chat.sees("No model is set")
    await chat.sees("/query")
    await chat.sees("NEW.xlsx]")  # the end of the reply, which has a > of its own
    await chat.sees(">")
    chat.type("\x04")
    assert await chat.exit_code() == 0
    assert (await api.read(f"{A}/conversations"))["conversations"][0]["title"] == "Fresh"
    assert await api.asked(await selected(api)) == ["hello"]
