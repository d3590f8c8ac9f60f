"""An Agent as a model, through OpenAI's own client."""

import asyncio
import base64
import json
import re

import openai
import pytest

from tests.support.daemon import A
from turnlog.projections.completions import RETRY_MILLISECONDS
from turnlog.services.completions.question import Question, Sender
from turnlog.wire.completions import CompletionRequest
from turnlog.wire.limits import MESSAGE_BYTES
from turnlog.wire.recordings import ChatMessage

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
SYSTEM = {"role": "system", "content": "Speak like a sailor."}
RETRY = {"x-stainless-retry-count": "1"}


def client_of(api, token=None):
    return openai.AsyncOpenAI(base_url=f"{api.url}/v1", api_key=token or api.headers["Authorization"].split()[1])


@pytest.fixture
async def ai(api):
    async with client_of(api) as client:
        yield client


async def ask(ai, *said, model="assistant", stream=False, headers=None, **more):
    """The answer and its conversation. Plain texts are the user's and the assistant's in turn."""
    roles = iter(["user", "assistant"] * len(said))
    messages = [one if isinstance(one, dict) else {"role": next(roles), "content": one} for one in said]
    create = ai.chat.completions.with_raw_response.create
    raw = await create(model=model, messages=messages, stream=stream, extra_headers=headers, **more)
    if stream:
        text = "".join([chunk.choices[0].delta.content or "" async for chunk in raw.parse()])
    else:
        text = raw.parse().choices[0].message.content
    return text, raw.headers["x-turnlog-conversation-id"]


async def refused(asking):
    with pytest.raises(openai.APIError) as caught:
        await asking
    assert caught.value.body.keys() == {"message", "type", "param", "code"}
    return getattr(caught.value, "status_code", "in the stream"), caught.value.code


async def test_a_history_goes_on_only_where_the_same_caller_left_exactly_it(scripted, api, ai):
    async def turn(*said, client=ai, **more):
        scripted.say("Aye")
        text, conversation = await ask(client, SYSTEM, *said, **more)
        assert text == "Aye"
        return conversation

    first = await turn("one", user="ann", temperature=0.2, extra_body={"top_k": 3})
    assert "Speak like a sailor." in json.dumps(scripted.requests[-1])
    async with client_of(api, (await api.ok("POST", "/api/tokens", {"label": "other"}))["token"]) as other:
        assert await turn("one", "Aye", "two", user="ann", client=other) != first
    assert await turn("one", "Aye", "two", user="bob") != first
    assert await turn("one", "Aye", "two") != first
    edited = await turn("one", "Nay", "two", user="ann")
    assert [m["content"] for m in await api.messages(edited)] == [SYSTEM["content"], "one", "Nay", "two", "Aye"]
    assert "Nay" in json.dumps(scripted.requests[-1])
    assert await turn([{"type": "text", "text": "one"}], "Aye\n", "two", user="ann", stream=True) == first
    assert await turn("one", "Aye", "two", "Aye", "three", user="ann") == first
    assert await turn("one", "Aye", "two", "Aye", "three", user="ann") != first  # regenerated
    assert await api.asked(first) == ["one", "two", "three"]

    twins = {await turn("same"), await turn("same")}
    assert len(twins) == 2 and await turn("same", "Aye", "more") not in twins
    keyed = {"headers": {"x-turnlog-conversation": "ticket-7"}}
    assert (ticket := await turn("a", "b", "c", **keyed)) == await turn("d", **keyed)
    assert await api.asked(ticket) == ["a", "c", "d"]
    assert (await api.read(f"{A}/conversations", key="ticket-7"))["conversations"][0]["id"] == ticket
    assert (await api.selection())["conversationId"] is None


async def test_a_retry_joins_its_run_and_the_same_message_again_gets_a_new_answer(scripted, api, ai, clock):
    slow = scripted.say("Once", hold=True)
    body = {"model": "assistant", "messages": [SYSTEM, {"role": "user", "content": "pay"}], "stream": True}
    lost = asyncio.create_task(ask(ai, SYSTEM, "pay"))
    await scripted.received(1)
    lost.cancel()
    async with api.stream("POST", "/v1/chat/completions", json=body, headers=RETRY) as retry:
        scripted.say("Twice")
        async with api.stream("POST", "/v1/chat/completions", json=body) as sent_again:
            assert sent_again.headers["x-turnlog-run-id"] != retry.headers["x-turnlog-run-id"]
            slow.release()
            assert b"Once" in await retry.aread() and b"Twice" in await sent_again.aread()
    scripted.say("Thrice")  # for a request whose first attempt never arrived
    assert (await ask(ai, SYSTEM, "pay", headers=RETRY))[0] == "Thrice"
    assert len(scripted.requests) == (await api.read(f"{A}/conversations"))["total"] == 3
    for text, key, seconds in (("First", "1", 0), ("Next", "2", 0), ("Later", "1", RETRY_MILLISECONDS / 1000 + 1)):
        clock.advance(seconds)
        scripted.say(text)
        assert {(await ask(ai, SYSTEM, "pay", headers={"Idempotency-Key": key}))[0] for _ in range(2)} == {text}


async def test_a_hold_shows_the_system_messages_that_the_model_would_get(api, ai):
    await api.set_posture("user", "assistant", "approval_required")
    assert await refused(ask(ai, SYSTEM, "hello")) == (409, "communication_pending")
    assert [(hold["excerpt"], hold["system"]) for hold in await api.pending()] == [("hello", SYSTEM["content"])]
    assert SYSTEM["content"] in (await api.get("/approvals")).text


async def test_images_come_in_and_files_go_out_as_links_with_the_usage(scripted, api, ai):
    assert [model.id async for model in ai.models.list()] == [(await ai.models.retrieve("ASSISTANT")).id]
    (api.workspace / "a [1].txt").write_text("made")
    scripted.say("Looking.", calls=[("deliver_file", {"path": "a [1].txt"})])
    scripted.say("Here it is.")
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}}
    asked = {"role": "user", "content": [{"type": "text", "text": "See"}, image]}
    options = {"stream_options": {"include_usage": True}}
    async with ai.chat.completions.stream(model="assistant", messages=[asked], **options) as stream:
        done = await stream.get_final_completion()
    text = done.choices[0].message.content
    link = re.fullmatch(r"Looking\.\n\nHere it is\.\n\n\[a \\\[1\\\]\.txt\]\((.+)\)", text)[1]
    assert (await api.get(link)).text == "made" and done.choices[0].finish_reason == "stop"
    assert (api.workspace / "uploads/image.png").read_bytes() == base64.b64decode(PIXEL)
    run = (await api.read(f"/api/runs/{done.id.removeprefix('chatcmpl-')}"))["result"]
    assert done.usage.prompt_tokens == run["usage"]["inputTokens"] > 0
    scripted.say("Welcome")
    history = [asked, done.choices[0].message.model_dump()]
    assert await ask(ai, *history, "Thanks") == ("Welcome", run["conversationId"])


async def test_what_waits_for_approval_says_so_and_asking_again_gives_its_answer_once(scripted, api, ai):
    async def approve():
        (hold,) = await api.pending()
        await api.ok("POST", f"/api/approvals/{hold['id']}/approve", {})

    await api.set_posture("user", "assistant", "approval_required")
    await api.ok("PATCH", A, {"holdTools": ["write_file"]})
    scripted.call("write_file", path="a.txt", content="a")
    scripted.say("Written")
    assert [await refused(ask(ai, "write")) for _ in range(2)] == [(409, "communication_pending")] * 2
    await approve()
    assert await refused(ask(ai, "write")) == (409, "conversation_paused")
    assert await refused(ask(ai, "write", stream=True)) == ("in the stream", "conversation_paused")
    await approve()
    text, conversation = await ask(ai, "write")
    assert text == "Written" and len(scripted.requests) == 2
    assert await refused(ask(ai, "write")) == (409, "communication_pending")  # a new message
    await api.set_posture("user", "assistant", "allow")
    await api.set_posture("assistant", "user", "approval_required")
    scripted.call("deliver_file", path="a.txt")
    scripted.say("Sent")
    assert await ask(ai, "write", text, "send") == ("Sent\n\n[A file waits for approval.]", conversation)


async def test_every_failure_has_openais_shape_and_a_refusal_leaves_nothing(scripted, api, ai):
    async with client_of(api, "wrong") as stranger:
        assert await refused(stranger.models.list()) == (401, "unauthorized")
    assert await refused(ai.embeddings.create(model="assistant", input="a")) == (404, "not_found")
    assert await refused(ask(ai, "hi", model="gpt-5")) == (404, "not_found")
    assert await refused(ask(ai, "x" * (MESSAGE_BYTES + 1))) == (413, "too_large")
    parts = ([{"type": "video"}], [{"type": "image_url", "image_url": {"url": "data:image/png;base64,*"}}])
    for wrong in (ask(ai, "a", "b"), ask(ai, " "), ask(ai, "a", n=2), ask(ai, "a", user="u" * 257), ask(ai)):
        assert await refused(wrong) == (400, "invalid_request")
    assert [await refused(ask(ai, one)) for one in parts] == [(400, "invalid_request")] * 2
    await api.set_posture("user", "assistant", None)
    assert await refused(ask(ai, "a", "b", "c")) == (403, "communication_denied")
    assert (await api.read(f"{A}/conversations"))["total"] == 0 and not list(api.home.glob("agents/*/sessions/*"))
    await api.set_posture("user", "assistant", "allow")
    for stream, where in ((False, 424), (True, "in the stream")):
        scripted.fail(400)
        assert await refused(ask(ai, "hi", stream=stream)) == (where, "run_unfinished")
    assert (await api.read("/api/runs"))["total"] == 2

    slow, token = scripted.say("Half", hold=True), await api.ok("POST", "/api/tokens", {"label": "short-lived"})
    async with client_of(api, token["token"]) as device:
        stream = await device.chat.completions.create(
            model="assistant", messages=[SYSTEM, {"role": "user", "content": "a"}], stream=True
        )
        await anext(stream)
        await api.ok("DELETE", f"/api/tokens/{token['id']}")
        assert await refused(drain(stream)) == ("in the stream", "unauthorized")
    slow.release()


async def test_an_end_users_token_talks_as_that_user_to_its_agent_and_learns_nothing_else(scripted, api, ai):
    await api.add_agent("other")
    keyed = {"headers": {"x-turnlog-conversation": "chat"}}
    scripted.say("For Bob")
    _, bobs = await ask(ai, "hi", user="bob", **keyed)
    limits = {"label": "Ann", "agentId": "assistant", "userId": "ann"}
    async with client_of(api, (await api.ok("POST", "/api/tokens", limits))["token"]) as ann:
        assert [model.id async for model in ann.models.list()] == ["assistant"]
        assert await refused(ann.models.retrieve("other")) == (404, "not_found")
        assert await refused(ask(ann, "hi", model="other")) == (404, "not_found")
        scripted.say("For Ann")
        text, anns = await ask(ann, "hi", user="bob", headers=keyed["headers"] | RETRY)
        assert text == "For Ann" and anns != bobs
        scripted.call("write_file", path="a.txt", content="hers")
        scripted.call("deliver_file", path="a.txt")
        scripted.say("Done")
        text, seeded = await ask(ann, SYSTEM, "file")
        link, hers = re.search(r"\((.+)\)", text)[1], {"Authorization": f"Bearer {ann.api_key}"}
        assert (await api.get(link, headers=hers)).text == "hers" and not (api.workspace / "a.txt").exists()
        for stream in (False, True):
            scripted.fail(400, "the provider's own words")
            with pytest.raises(openai.APIError, match="failed or was stopped") as caught:
                await ask(ann, SYSTEM, "file", text, "more", stream=stream)
            assert "provider" not in str(caught.value)
        assert await api.asked(seeded) == ["file", "more"]
    listed = (await api.read(f"{A}/conversations", userId="ann"))["conversations"]
    assert len(listed) == 3 and {anns, seeded} < {one["id"] for one in listed}
    await api.ok("DELETE", "/api/users/ann")
    assert [one["id"] for one in (await api.read(f"{A}/conversations"))["conversations"]] == [bobs]


async def drain(stream):
    return [chunk async for chunk in stream]


async def test_an_erasure_leaves_no_hash_by_which_a_guess_could_be_checked(api, ai):
    answer, conversation = await ask(ai, "my pin is 1234")
    request = CompletionRequest("assistant", [ChatMessage("user", "my pin is 1234")])
    guess = Question("", Sender("owner", None, None, None, False), request)

    def found():
        stored = b"".join(path.read_bytes() for path in api.home.rglob("*.db*"))
        return [mark.digest in stored for mark in (guess.request_mark, guess.mark_with(answer))]

    assert found() == [True, True]
    await api.ok("DELETE", f"{A}/conversations/{conversation}")
    assert found() == [False, False]
