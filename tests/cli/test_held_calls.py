import json

from tests.support.daemon import A
from turnlog.wire.approvals import HeldTool
from turnlog.wire.call_text import call_text

HIDDEN = "\x1b\x7f\x85\u00a0\u200b\u202e\u3164\ufe0f\U000e0041\U000e0100"
CONTENT = f"{'long ' * 2000}{HIDDEN}the end"


def test_a_call_shows_what_is_invisible_and_still_means_the_same():
    arguments = {"text": f"é東京{HIDDEN}\\u200b\n", "amount": 10**30}
    shown = call_text(HeldTool("pay", json.dumps(arguments, ensure_ascii=False)))
    assert not set(shown) & set(HIDDEN) and "é東京" in shown
    assert json.loads(shown.removeprefix("pay ")) == arguments


async def test_a_held_call_is_shown_whole_decided_and_explained(api, scripted, cli):
    await cli("agent", "edit", "assistant", "--hold-tool", "write_*, deliver_file")
    scripted.call("write_file", path="a.txt", content=CONTENT)
    chat = await cli("chat", "assistant", "go")
    (held,) = await api.pending()
    whole = call_text(HeldTool(**held["tool"]))
    assert whole in chat.out and whole in (await cli("approval", "show", held["id"])).out
    await cli("approval", "approve", held["id"], "--reason", "Checked")
    await api.ended((await api.read(f"/api/approvals/{held['id']}"))["approval"]["continuedRunId"])
    story = (await cli("audit", "explain", held["id"][:8])).out
    assert whole in story and all(words in story for words in ("Reason: Checked", "Ran", "Wrote a.txt"))
    assert "has no result" not in (await cli("audit", "explain", held["conversationId"])).out


async def test_interactive_chat_decides_calls_one_by_one_and_goes_on(api, scripted, terminal):
    await api.ok("PATCH", A, {"holdTools": ["write_file"]})
    scripted.say(calls=[("write_file", {"path": name, "content": "x"}) for name in ("a.txt", "b.txt")])
    scripted.say("All settled")
    chat = terminal("chat", "assistant")
    await chat.enter("go")
    for line in ("/approve", "/deny Not that one"):
        await chat.sees("Type /approve")
        await chat.enter(line)
    await chat.sees("All settled")
    assert [path.name for path in api.workspace.glob("*.txt")] == ["a.txt"]
    assert "Not that one" in str(scripted.requests[-1])
