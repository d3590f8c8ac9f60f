from tests.support.daemon import eventually
from turnlog.cli.chatting.slash import NO_MODEL_COMMANDS
from turnlog.runtime.models import none


async def test_an_unknown_command_never_reaches_a_model(api, scripted, terminal):
    conversation = await api.new()
    chat = terminal("chat", "assistant")
    for line, answer in (("/lst", "Did you mean /list?"), ("/ls", "model none"), ("/quit now", "Nothing may follow")):
        await chat.enter(line)
        await chat.sees(answer)
        await chat.sees(f"> {line}")
        chat.type("\x03")
    assert scripted.requests == []
    for line in ("//lst", "/etc/hosts is odd"):
        scripted.say("Noted")
        await chat.enter(line)
        await chat.sees("Noted")
    assert await api.asked(conversation) == ["/lst", "/etc/hosts is odd"]
    await chat.enter("/usage")
    await chat.sees("openai-chat:scripted")


def test_the_prompt_passes_on_every_command_of_the_model_none():
    assert set(NO_MODEL_COMMANDS) == set(none._COMMANDS)


async def test_tab_completes_and_a_message_follows_the_resumed_conversation(cli, api, terminal):
    (cli.folder / "my notes.txt").write_text("notes")
    budget, *_ = [await api.new(title=title) for title in ("Budget plan", "Trip plan", "Other")]
    chat = terminal("chat", "assistant")
    await chat.enter("/list")
    await chat.sees(f"{budget[:8]}    Budget plan")
    await chat.enter("/resume plan")
    await chat.sees("2 conversations fit")
    await chat.sees("> /resume plan")
    chat.type("\x15/resume budg\t")
    await eventually(lambda: f"> /resume {budget[:8]}" in chat.shown())
    chat.type("\r")
    await chat.sees("Budget plan (")
    for keys, line in (("/att\t", "> /attach"), (" my\t", "> /attach my notes.txt")):
        chat.type(keys)
        await eventually(lambda line=line: line in chat.shown())
    chat.type("\r")
    await chat.sees("next message")
    await chat.enter("hello")
    assert await eventually(lambda: api.asked(budget)) == ["hello\n\n[Attached: uploads/my notes.txt]"]


async def test_only_the_held_file_that_was_shown_and_named_is_decided(cli, api, scripted, terminal):
    await cli("policy", "files", "assistant", "approval")
    for name in "ab":
        (api.workspace / f"{name}.txt").write_text(name)
    scripted.say(calls=[("deliver_file", {"path": f"{name}.txt"}) for name in "ab"])
    chat = terminal("chat", "assistant")
    await chat.enter("go")
    await chat.sees("and its id")

    async def held():
        return {one["file"]["name"]: one for one in (await api.read("/api/approvals"))["approvals"]}

    for line in ("/approve", "/approve 0123abcd"):
        await chat.enter(line)
        await chat.sees("othing was decided")
    await chat.enter(f"/approve {(await held())['b.txt']['id'][:8]}")
    await chat.sees("Approved b.txt")
    await chat.sees("a.txt (")
    await chat.enter("/deny 2024 figures")
    await chat.sees("Denied a.txt")
    decided = {name: (one["status"], one["decisionReason"]) for name, one in (await held()).items()}
    assert decided == {"a.txt": ("denied", "2024 figures"), "b.txt": ("delivered", None)}


async def test_a_held_message_is_shown_whole_and_runs_when_it_is_approved(cli, api, scripted, terminal):
    await cli("policy", "inputs", "assistant", "approval")
    (cli.folder / "a.txt").write_text("abc")
    await cli("chat", "assistant", f"{'word ' * 200}the\u200bend", "--attach", "a.txt")
    scripted.say("Now I may answer")
    chat = terminal("chat", "assistant")
    for text in (r"the\u200bend", "Attached: a.txt", "Type /approve"):
        await chat.sees(text)
    assert scripted.requests == []
    await chat.enter("/approve")
    await chat.sees("Now I may answer")


async def test_an_approve_that_was_typed_ahead_decides_nothing(cli, api, scripted, terminal):
    await cli("policy", "files", "assistant", "approval")
    (api.workspace / "a.txt").write_text("a")
    reply = scripted.say("Wait", hold=True, calls=[("deliver_file", {"path": "a.txt"})])
    chat = terminal("chat", "assistant")
    await chat.enter("go")
    await chat.sees("Wait")
    chat.type("/approve\r")
    reply.release()
    await chat.sees("Type /approve")
    await chat.sees("> /approve")
    chat.type("\x15/deny\r")
    await chat.sees("Denied a.txt")
