import json
import sys
from pathlib import Path

import pytest

from tests.support.daemon import A, events_in, eventually
from tests.support.processes import working_in


async def script(api, text, **fields):
    await api.ok("PATCH", A, {"command": ["sh", "-c", text], **fields})


async def test_the_message_is_stdin_and_stdout_is_the_reply_with_no_shell_between(api):
    await api.ok("PATCH", A, {"command": ["cat"]})
    text = "é $(touch x) \u2028" * 30_000
    assert (await api.run(text))["finalText"] == text
    await api.ok("PATCH", A, {"command": ["echo", "$HOME;", "*"]})
    assert (await api.run("x" * 500_000))["finalText"] == "$HOME; *"
    assert (await api.events(type="run.started"))[0]["data"]["model"] == "command"


async def test_a_program_gets_the_context_as_a_file_or_in_its_prompt(api):
    await api.chat("/write a.txt earlier words")
    await script(api, 'cat "$TURNLOG_CONTEXT"', instructions="Be brief.")
    expected = await api.read(f"{A}/chat/context")
    assert json.loads((await api.chat("now"))[-1]["exit"]["finalText"]) == expected
    assert expected["messages"][0]["content"] == "/write a.txt earlier words"
    await script(api, "cat", stdin="prompt")
    prompt = (await api.chat("the question"))[-1]["exit"]["finalText"]
    assert prompt.startswith("Be brief.") and prompt.endswith("the question")
    assert "turnlog deliver" in prompt and "user: /write a.txt earlier words" in prompt
    assert list((api.home / "staging").iterdir()) == []


async def test_a_program_sees_only_the_variables_that_its_agent_names(api, monkeypatch):
    for name in ("NAMED_KEY", "OTHER_KEY", "TURNLOG_TOKEN"):
        monkeypatch.setenv(name, f"value-of-{name}")
    await script(api, 'env; echo "$NAMED_KEY" >&2; exit 3', env=["NAMED_KEY"])
    frames = await api.chat("x")
    printed = "".join(event["text"] for event in events_in(frames, "assistant_delta"))
    assert "value-of-NAMED_KEY" in printed and printed.count("value-of") == 1
    assert frames[-1]["exit"]["reason"] == "sh exited with status 3. The end of its stderr:\n[NAMED_KEY]"
    assert await api.refused("PATCH", A, {"env": ["TURNLOG_TOKEN"]}) == (400, "invalid_request")


async def test_a_call_id_gives_one_receipt_across_turns_and_refuses_other_bytes(api):
    await script(api, "mkdir -p out; cd out; cat > a.txt; turnlog deliver a.txt --call-id report-1")
    first, again, other = [await api.chat(text) for text in ("same", "same", "other")]
    (saved,) = events_in(first, "file")
    assert json.loads(first[-1]["exit"]["finalText"]) == {"result": saved["result"]}
    assert saved["result"]["toolCallId"] == "report-1"
    assert again[-1]["exit"]["finalText"] == first[-1]["exit"]["finalText"]
    assert other[-1]["exit"]["kind"] == "failed" and "other bytes" in other[-1]["exit"]["reason"]
    assert (await api.read("/api/results"))["total"] == 1


async def test_a_python_program_delivers_under_the_policy_and_only_from_the_workspace(api):
    program = """
import asyncio, pathlib, turnlog
turn = turnlog.current_turn()
pathlib.Path("a.txt").write_text("x")
print(asyncio.run(turn.deliver("a.txt")).released_at, turn.context.messages)
asyncio.run(turn.deliver("../../owner.token"))
"""
    await api.set_posture("assistant", "user", "approval_required")
    await api.ok("PATCH", A, {"command": [sys.executable, "-c", program]})
    exit = await api.run("go")
    assert exit["finalText"] == "None []\n" and "not a path inside the workspace" in exit["reason"]
    assert (exit["resultIds"], len(await api.pending())) == ([], 1)


async def test_a_leftover_child_cannot_publish_even_on_a_connection_that_it_kept(api):
    child = """
import os, pathlib, socket, time
kept = socket.socket(socket.AF_UNIX)
kept.connect(os.environ["TURNLOG_TURN_SOCKET"])
print(os.environ["TURNLOG_TURN_SOCKET"], flush=True)
pathlib.Path("a.txt").write_text("x")
if os.fork():
    while not os.path.exists("apart"): time.sleep(0.01)
    os._exit(0)
os.setsid()
pathlib.Path("apart").touch()
for _ in range(3000):
    if not os.path.exists("go"): time.sleep(0.01)
try:
    kept.sendall(b'{"path": "a.txt"}\\n')
    kept.recv(1000)
finally:
    pathlib.Path("tried").touch()
"""
    await api.ok("PATCH", A, {"command": [sys.executable, "-c", child], "confined": False})
    exit = await api.run("go")
    assert exit["kind"] == "completed" and not Path(exit["finalText"]).exists()
    (api.workspace / "go").touch()
    await eventually((api.workspace / "tried").exists)
    assert await api.events(type="result.published") == []


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["yes"], "more than 1 MiB"),
        (["sh", "-c", "kill -SEGV $$"], "signal 11"),
        (["sh", "-c", "yes >&2"], "timed out"),
        (["no-such-program"], "Cannot start no-such-program"),
    ],
)
async def test_a_program_that_misbehaves_fails_its_run_and_the_daemon_goes_on(api, command, reason):
    await api.ok("PATCH", A, {"command": command, "limits": {"seconds": 1 if reason == "timed out" else 60}})
    exit = await api.run("go")
    assert exit["kind"] == "failed" and reason in exit["reason"]
    await api.ok("PATCH", A, {"command": None, "limits": None})
    assert (await api.run("go", conversationId=exit["conversationId"]))["kind"] == "completed"


async def test_cancel_ends_the_whole_process_group(api):
    await script(api, "trap '' TERM; sleep 100 & touch started; wait")
    run = await api.run("go", wait=False)
    await eventually((api.workspace / "started").exists)
    assert working_in(api.workspace)
    await api.ok("POST", f"{A}/cancel")
    assert (await api.ended(run["runId"]))["kind"] == "interrupted"
    assert await eventually(lambda: not working_in(api.workspace))


async def test_a_model_that_takes_over_is_sent_call_ids_that_it_accepts(api, model):
    await script(api, "touch a; turnlog deliver a --call-id step:1")
    await api.chat("deliver")
    await api.chat("and again")
    await api.ok("PATCH", A, {"command": None, "model": "openai-chat:scripted"})
    await api.chat("go on")
    sent = model.requests[0]["messages"]
    calls = [call["id"] for message in sent for call in message.get("tool_calls", ())]
    assert calls == [message["tool_call_id"] for message in sent if message["role"] == "tool"]
    assert len(set(calls)) == 2 and ":" not in "".join(calls)
