import asyncio
import base64
import json
import re

import pytest

from tests.support.daemon import A, attachment, events_in
from tests.support.model_server import API_KEY

PNG = b"\x89PNG\r\n\x1a\n" + b"pixels" * 8
WRITE = ("write_file", {"path": "a.txt", "content": "héllo 🌍"})


@pytest.fixture(params=["openai-chat", "openai", "anthropic"])
async def provider(request, model, api):
    await api.ok("PATCH", A, {"model": f"{request.param}:scripted"})
    return model


def parts(request):
    """A request to any provider as (kind, value) pairs: "user" and "assistant" texts, "call" and "result" ids."""
    for item in request.get("messages") or request["input"]:
        if item.get("type") in ("function_call", "function_call_output"):
            yield "call" if "name" in item else "result", item["call_id"]
        elif item.get("role") == "tool":
            yield "result", item["tool_call_id"]
        elif item.get("role") in ("user", "assistant"):
            content = item.get("content") or []
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if "text" in block:
                    yield item["role"], block["text"]
                elif block["type"] == "tool_use":
                    yield "call", block["id"]
                elif block["type"] == "tool_result":
                    yield "result", block["tool_use_id"]
            yield from (("call", call["id"]) for call in item.get("tool_calls", ()))


def accepted(request):
    """Check what providers insist on, and give the kinds of the request's parts."""
    found, waiting = list(parts(request)), []
    for kind, value in found:
        if kind == "call":
            assert re.fullmatch(r"[\w-]{1,40}", value) and found.count((kind, value)) == 1
            waiting.append(value)
        elif kind == "result":
            waiting.remove(value)
        else:
            assert value.strip() and not waiting
    assert found[0][0] == "user" and not waiting
    assert '"text": ""' not in json.dumps(request)
    assert all(re.fullmatch(r"[\w-]+", name) for name in re.findall(r'"name": "(.*?)"', json.dumps(request)))
    return " ".join(kind for kind, _ in found)


async def test_a_model_writes_and_delivers_a_file_and_the_conversation_goes_on(api, provider):
    provider.say("Writing.", calls=[WRITE, ("list_files", {})])
    provider.call("deliver_file", path="a.txt")
    provider.say("Here it is.")
    frames = await api.chat("Make a file")
    exit = frames[-1]["exit"]
    assert (exit["kind"], exit["finalText"], exit["steps"]) == ("completed", "Here it is.", 3)
    assert "".join(event["text"] for event in events_in(frames, "assistant_delta")) == "Writing.Here it is."
    assert (await api.get(f"/api/results/{exit['resultIds'][0]}/download")).content == "héllo 🌍".encode()

    await api.chat("Thanks")
    first_run = "user assistant call call result result call result"
    assert accepted(provider.requests[2]) == first_run
    assert accepted(provider.requests[3]) == f"{first_run} assistant user"


async def test_repeated_call_ids_are_made_unique(api, provider):
    (api.workspace / "a.txt").write_text("a")
    delivered = []
    for _ in range(2):
        provider.call("deliver_file", path="a.txt")
        delivered += (await api.chat("Deliver it"))[-1]["exit"]["resultIds"]
    assert len(set(delivered)) == 2
    assert accepted(provider.requests[-1]) == "user call result assistant user call result"


async def test_usage_counts_cached_tokens_once(api, provider):
    provider.call("list_files")
    exit = await api.run("Look")
    assert exit["usage"] == {
        "inputTokens": 20,
        "outputTokens": 6,
        "cacheReadTokens": 8,
        "cacheWriteTokens": 0,
        "costUsd": None,
    }
    usage = json.loads(api.transcript_file(exit["conversationId"]).read_bytes().splitlines()[-1])["message"]["usage"]
    assert (usage["input"], usage["cacheRead"], usage["totalTokens"]) == (6, 4, 13)


async def test_a_provider_error_fails_the_run_with_a_way_out(api, provider):
    for status, advice in ((500, "Try again later"), (401, "API key"), (404, "model's name")):
        provider.fail(status, "Not now")
        exit = await api.run("Hello")
        assert exit["kind"] == "failed"
        assert f"HTTP {status}: Not now." in exit["reason"] and advice in exit["reason"]
    provider.say("Slow down", status=429)
    assert (await api.run("A passing error is retried"))["finalText"] == "ok"


async def test_a_stalled_model_times_out_and_frees_the_agent(api, provider):
    await api.run("Load the SDK")
    await api.ok("PATCH", A, {"limits": {"seconds": 1}})
    stalled = provider.say("Thinking", hold=True)
    exit = await api.run("Hello")
    assert exit["kind"] == "failed" and "limits.seconds" in exit["reason"]
    stalled.release()  # on a slow machine the time is up before the model is asked
    await api.ok("PATCH", A, {"limits": {"seconds": 60}})
    assert (await api.run("Again", conversationId=exit["conversationId"]))["kind"] == "completed"


async def test_an_unfinished_reply_fails_the_run_and_runs_no_tool(api, provider):
    half = ("write_file", '{"path": "a.txt", "content": "hal')
    for how, reason in (
        ({"cut": "text"}, "again"),
        ({"cut": "call", "calls": [half]}, "again"),
        ({"cut": "call", "calls": [WRITE]}, "again"),
        ({"finish": "length", "calls": [half]}, "output limit"),
    ):
        provider.say("I will", **how)
        exit = (await api.chat("Write"))[-1]["exit"]
        assert exit["kind"] == "failed" and reason in exit["reason"], how
        assert not (api.workspace / "a.txt").exists()
        assert (await api.messages(exit["conversationId"]))[-1]["content"] == "I will"
    await api.chat("Again")
    assert accepted(provider.requests[-1]) == "user assistant " * 4 + "user"


async def test_an_image_reaches_the_model_for_its_run_only(api, provider):
    provider.call("list_files")
    files = [attachment("cat.png", PNG, "image/png"), attachment("fake.png", b"no picture", "image/png")]
    frames = await api.chat("What is this?", attachments=files)
    await api.chat("And now?")
    encoded, sent = base64.b64encode(PNG).decode(), [json.dumps(request) for request in provider.requests]
    assert [request.count(encoded) for request in sent] == [1, 1, 0]
    assert files[1]["data"] not in sent[0] and "uploads/cat.png" in sent[2]
    assert encoded not in api.transcript_file(frames[0]["conversationId"]).read_text()


async def test_a_malformed_call_is_a_tool_error_and_spoils_no_later_request(api, provider):
    bad = [("write_file", '{"path": "a.txt", "content": '), ("write_file", "[1]"), ("write_file", {"path": 1})]
    provider.say("\n\n", calls=[*bad, ("no such.tool", {})])
    frames = await api.chat("Write")
    assert frames[-1]["exit"]["kind"] == "completed", frames[-1]
    assert len(events_in(frames, "tool_error")) == 4 and not (api.workspace / "a.txt").exists()
    await api.chat("Again")
    assert [accepted(request).count("result") for request in provider.requests] == [0, 4, 4]


async def test_empty_replies_and_empty_tool_output_spoil_no_later_request(api, provider):
    (api.workspace / "empty.txt").touch()
    provider.call("read_file", path="empty.txt")
    provider.say("")
    assert (await api.chat("Read"))[-1]["exit"]["kind"] == "completed"
    await api.chat("Well?")
    assert accepted(provider.requests[-1]) in ("user call result user", "user call result assistant user")


async def test_lone_surrogates_in_a_reply_are_replaced(api, provider):
    provider.say("a\ud83d", thinking="b\ud83d", calls=[("write_file", {"path": "a.txt", "content": "c\ud83d"})])
    provider.say("d\udc00")
    exit = (await api.chat("Write"))[-1]["exit"]
    assert (exit["reason"], exit["finalText"]) == (None, "d\ufffd")
    assert (api.workspace / "a.txt").read_text() == "c\ufffd"
    assert (await api.messages(exit["conversationId"]))[1]["content"] == "a\ufffd"


@pytest.mark.parametrize(
    ("name", "named"),
    [("anthropic:m", "ANTHROPIC_API_KEY"), ("openai:m", "API key"), ("nonesuch:m", "Unknown")],
)
async def test_a_missing_key_or_unknown_provider_is_named(api, model, monkeypatch, name, named):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("OPENAI_API_KEY")
    model.fail(401)  # a server at another address may need no key, so OpenAI's SDK is let try
    await api.ok("PATCH", A, {"model": name})
    exit = await api.run("Hello")
    assert exit["kind"] == "failed" and name in exit["reason"] and "environment" in exit["reason"]
    assert named in exit["reason"] and "Pydantic" not in exit["reason"]


@pytest.mark.parametrize("ending", ["", "\n"])
async def test_a_key_quoted_in_an_error_is_kept_nowhere(api, provider, monkeypatch, caplog, ending):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, API_KEY + ending)
    provider.fail(401, f"Incorrect key {API_KEY} given")
    frames = await api.chat("Hello")
    assert frames[-1]["exit"]["kind"] == "failed"
    shown = [frames, await api.read(f"/api/runs/{frames[0]['runId']}"), await api.events(), caplog.text]
    assert API_KEY not in json.dumps(shown)
    assert not [path for path in api.home.rglob("*") if path.is_file() and API_KEY.encode() in path.read_bytes()]


async def test_ollama_is_at_localhost_unless_its_variable_is_set(api, model, monkeypatch):
    from turnlog.runtime.models.providers.provider import ProviderModel

    await api.ok("PATCH", A, {"model": "ollama:llama3.2:1b"})
    assert (await api.run("Hello"))["finalText"] == "ok"
    assert model.requests[0]["model"] == "llama3.2:1b"
    monkeypatch.delenv("OLLAMA_BASE_URL")
    unused = ProviderModel("ollama:llama3.2:1b", asyncio.get_running_loop(), account=None)
    assert unused._model.base_url == "http://localhost:11434/v1/"


async def test_agents_that_share_a_model_do_not_disturb_each_other(api, scripted):
    other = await api.add_agent("other", model="openai-chat:scripted")
    held = scripted.say("Slowly", hold=True)
    slow = await api.run("First", wait=False)
    await scripted.received(1)
    scripted.say("Never", hold=True)
    await api.run("Second", other, wait=False)
    await scripted.received(2)
    await api.ok("POST", f"{other}/cancel")
    held.release()
    assert (await api.ended(slow["runId"]))["kind"] == "completed"
