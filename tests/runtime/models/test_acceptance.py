"""Each server here refuses what its real provider refuses."""

import asyncio
import base64
import io
import json
import random
import re
from itertools import pairwise

import pytest
from PIL import Image

from tests.support.daemon import A, attachment, events_in, in_process
from tests.support.model_streams import SIGNATURE
from turnlog.runtime.models.account import Account
from turnlog.runtime.models.model import Prompt
from turnlog.storage.transcripts import pi
from turnlog.wire.runs import Input

LOOK = ("list_files", {})
PDF = b"%PDF-1.7 a report"


async def use(api, name):
    await api.ok("PATCH", A, {"model": name})


async def completes(api, text, **fields):
    frames = await api.chat(text, **fields)
    assert frames[-1]["exit"]["kind"] == "completed", frames[-1]
    return frames


def call_ids(request):
    return [call["id"] for message in request["messages"] for call in message.get("tool_calls", ())]


def on_calls(**fields):
    def edit(chunk):
        for call in chunk["choices"][0]["delta"].get("tool_calls", ()):
            call.update(fields)

    return edit


def mistral(request):
    roles = [message["role"] for message in request["messages"]]
    if {("user", "user"), ("tool", "user"), ("assistant", "assistant")} & set(pairwise(roles)):
        return "Roles must alternate"
    return not all(re.fullmatch("[A-Za-z0-9]{9}", id) for id in call_ids(request)) and "Bad tool call id"


def kimi(request):
    ids = call_ids(request)
    return (len(set(ids)) < len(ids) or not all(re.fullmatch(r"functions\.\w+:\d+", id) for id in ids)) and "Bad id"


def deepseek(request):
    calling = [message for message in request["messages"] if "tool_calls" in message]
    return any("reasoning_content" not in message for message in calling) and "reasoning_content must be passed back"


@pytest.mark.parametrize(("name", "refusal"), [("devstral", mistral), ("kimi-k2", kimi), ("deepseek-v4", deepseek)])
async def test_a_strict_provider_takes_over_a_conversation_with_the_same_ids_in_each_request(api, model, name, refusal):
    await completes(api, "/ls")
    await use(api, f"openai-chat:{name}")
    model.refusal = refusal
    for _ in range(2):
        model.say(calls=[LOOK], edit=on_calls(id="functions.list_files:7"))
        model.say("")  # so that the next user message follows a tool's
        await completes(api, "Look")
    await completes(api, "Well?")
    sent = [call_ids(request) for request in model.requests]
    assert len(sent[-1]) == 3 and all(ids == sent[-1][: len(ids)] for ids in sent)
    assert (sent[-1][1] == "functions.list_files:7") == (refusal is not mistral)


def commentary(event):
    if event.get("item", {}).get("type") == "message":
        event["item"]["phase"] = "commentary"


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("openai-chat:scripted", ['"reasoning_content": "I ponder"']),
        ("anthropic:claude-scripted", [f'"signature": "{SIGNATURE}"', '"thinking": "I ponder"']),
        ("openai:gpt-5.5", [f'"encrypted_content": "{SIGNATURE}"', '"phase": "commentary"', '"rs_1"', '"fc_0"']),
    ],
)
async def test_thinking_goes_back_after_a_restart_and_to_no_other_model(home, model, name, wanted):
    async with in_process(home) as api:
        await use(api, name)
        model.say("Looking.", thinking="I ponder", calls=[LOOK], edit=commentary)
        assert "ponder" not in json.dumps(await completes(api, "Look"))
    async with in_process(home) as api:
        await completes(api, "Thanks")
        await use(api, f"{name}-other")
        await completes(api, "And you?")
    _, within, later, other = map(json.dumps, model.requests)
    for words in (*wanted, '"call_0"'):
        assert words in within and words in later and words not in other
    assert "ponder" not in other


async def test_calls_that_share_an_index_are_two_calls(api, scripted):
    writes = [("write_file", {"path": name, "content": name}) for name in "ab"]
    scripted.say(calls=writes, edit=on_calls(index=0))
    await completes(api, "Write")
    assert [(api.workspace / name).read_text() for name in "ab"] == ["a", "b"]


@pytest.mark.parametrize(
    ("said", "seen"), [("<think>Let me see. It is 12.", "Let me see. It is 12."), ("<think>Hm.</think>12", "12")]
)
async def test_thinking_that_is_never_closed_is_the_answer(api, scripted, said, seen):
    scripted.say(said)
    frames = await completes(api, "Add")
    assert frames[-1]["exit"]["finalText"] == seen
    assert "".join(event["text"] for event in events_in(frames, "assistant_delta")) == seen


async def test_anthropic_is_asked_to_cache(api, model):
    await use(api, "anthropic:claude-sonnet-5-5")
    await completes(api, "Hello")
    assert "cache_control" in model.requests[0] and "cache_control" in model.requests[0]["tools"][-1]


async def test_a_large_image_is_scaled_and_stays_upright(api, model):
    await use(api, "anthropic:scripted")
    photo, noise, turned = io.BytesIO(), io.BytesIO(), Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (9000, 90)).save(photo, "JPEG", exif=turned)
    Image.frombytes("RGB", (1200, 1200), random.Random(1).randbytes(1200 * 1200 * 3)).save(noise, "PNG")
    files = [attachment("a.jpg", photo.getvalue()), attachment("b.png", noise.getvalue())]
    await completes(api, "See", attachments=files)
    sent = [block["source"]["data"] for block in model.requests[0]["messages"][0]["content"] if "source" in block]
    assert [Image.open(io.BytesIO(base64.b64decode(data))).size for data in sent] == [(20, 2000), (1200, 1200)]
    assert max(map(len, sent)) < 5_000_000
    assert (api.workspace / "uploads/b.png").read_bytes() == noise.getvalue()


@pytest.mark.parametrize(
    ("name", "reads"), [("anthropic:m", True), ("openai:m", True), ("openai-chat:gpt-4o", True), ("ollama:m", False)]
)
async def test_a_pdf_goes_to_a_model_that_reads_it_and_a_refused_one_fails_no_run(api, model, name, reads):
    await use(api, name)
    encoded = base64.b64encode(PDF).decode()
    await completes(api, "Read", attachments=[attachment("a.pdf", PDF)])
    assert (encoded in json.dumps(model.requests[0])) == reads
    model.refusal = lambda request: encoded in json.dumps(request) and "The PDF is password protected"
    await completes(api, "Read", attachments=[attachment("b.pdf", PDF)])
    assert "b.pdf could not be shown" in json.dumps(model.requests[-1])


async def test_ollama_is_sent_no_prompt_that_it_would_cut(api, model):
    await use(api, "ollama:small")
    model.window = 4096
    await completes(api, "Hello")
    exit = await api.run("many words " * 3000)
    assert exit["kind"] == "failed" and "OLLAMA_CONTEXT_LENGTH" in exit["reason"] and "4,096" in exit["reason"]
    assert len(model.requests) == 1


async def test_a_cut_by_an_ollama_that_hides_its_window_fails_the_run(api, model):
    await use(api, "ollama:small")
    model.say("Half read", edit=lambda chunk: chunk.get("usage", {}).update(prompt_tokens=2050))
    exit = await api.run("many words " * 3000)
    assert exit["kind"] == "failed" and "OLLAMA_CONTEXT_LENGTH" in exit["reason"]


@pytest.mark.parametrize("name", ["anthropic:m", "openai:m", "openai-chat:m"])
async def test_a_tool_exchange_is_continued_from_its_messages_alone_with_the_tools_image(api, model, name):
    from turnlog.runtime.models.providers.provider import ProviderModel

    account = Account(api.service.store, (await api.read(A))["agent"]["id"], "review")

    async def reply(prompt):
        return await ProviderModel(name, asyncio.get_running_loop(), account).reply(prompt, lambda _: None)

    model.say(calls=[LOOK])
    called = await reply(Prompt("", [], Input("Look"), [], [pi.user("Look")]))
    call, picture = called.calls[0], io.BytesIO()
    Image.new("RGB", (2, 2)).save(picture, "PNG")
    encoded, result = base64.b64encode(picture.getvalue()).decode(), pi.tool_result(call, "Seen", is_error=False)
    model.refusal = lambda request: encoded in json.dumps(request) and "This model takes no images"
    prompt = Prompt("", [pi.user("Look"), called], Input("."), [], [result], {call.id: [picture.getvalue()]})
    assert (await reply(prompt)).text == "ok"
    _, refused, taken = map(json.dumps, model.requests)
    assert encoded in refused and "could not be shown" in taken and taken.count('"call_0"') == 2
