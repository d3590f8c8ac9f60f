import json
import time
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.daemon import A, events_in, in_process
from turnlog.runtime.turns import context
from turnlog.storage.transcripts import pi
from turnlog.wire.agents import Limits


async def sent(api, model, conversation, **limits):
    """The earlier messages that a new run sends, and whether it marks an omission."""
    await api.ok("PATCH", A, {"limits": limits})
    model.fail(400)
    await api.run("Next", conversationId=conversation)
    await forget_last_message(api, conversation)
    system, *earlier, last = model.requests[-1]["messages"]
    assert (system["role"], last["content"]) == ("system", "Next")
    return earlier, context.OMISSION_NOTICE in system["content"]


async def forget_last_message(api, conversation):
    count = len(await api.messages(conversation))
    await api.ok("POST", f"{A}/chat/truncate", {"expectedSelection": await api.selection(), "keepCount": count - 1})


async def talk(api, *texts):
    conversation = await api.new()
    for text in texts:
        assert (await api.run(text, conversationId=conversation))["kind"] == "completed"
    return conversation


def texts(messages, role="user"):
    return [message["content"] for message in messages if message["role"] == role]


def weight(messages):
    arguments = [call["function"]["arguments"] for message in messages for call in message.get("tool_calls", ())]
    return len("".join([message["content"] or "" for message in messages] + arguments).encode())


async def test_eight_runs_are_sent_and_a_ninth_is_left_out(api, scripted):
    conversation = await talk(api, *"12345678")
    earlier, marked = await sent(api, scripted, conversation)
    assert (texts(earlier), marked) == (list("12345678"), False)
    await api.run("9", conversationId=conversation)
    earlier, marked = await sent(api, scripted, conversation)
    assert (texts(earlier), marked) == (list("23456789"), True)
    assert len(scripted.requests) == 11
    assert await sent(api, scripted, conversation, contextRuns=0) == ([], True)


async def test_forty_messages_are_sent_and_past_that_the_oldest_calls_go_before_any_text(api, scripted):
    scripted.say("ok")
    scripted.say(calls=[("list_files", {})] * 35)
    conversation = await talk(api, "old", "new")
    earlier, marked = await sent(api, scripted, conversation)
    assert (len(earlier), marked) == (40, False)
    earlier, marked = await sent(api, scripted, conversation, contextMessages=39)
    assert (len(earlier), texts(earlier), marked) == (39, ["old", "new"], True)
    earlier, marked = await sent(api, scripted, conversation, contextMessages=5)
    assert ([message["content"] for message in earlier], marked) == (["old", "ok", "new", "ok"], True)


async def test_the_byte_limit_counts_utf8_exactly(api, scripted):
    old, new = "🌍" * 2999, "語" * 4000
    earlier, marked = await sent(api, scripted, await talk(api, old, new))
    assert (weight(earlier), texts(earlier), marked) == (24_000, [old, new], False)
    earlier, marked = await sent(api, scripted, await talk(api, old + "!", new))
    assert (texts(earlier), marked) == ([new], True)


async def test_a_limit_between_a_call_and_its_result_or_inside_an_emoji_breaks_neither(api, scripted):
    (api.workspace / "a").write_text("🌍" * 100)
    scripted.call("read_file", path="a")
    conversation = await talk(api, "Read")
    for most in (17, 100, 101, 102, 103):
        earlier, marked = await sent(api, scripted, conversation, contextBytes=most)
        assert marked and weight(earlier) <= most
        if most == 17:
            assert [message["content"] for message in earlier] == ["Read", "ok"]
        else:
            question, call, result, answer = earlier
            assert (question["content"], answer["content"]) == ("Read", "ok")
            assert call["tool_calls"][0]["id"] == result["tool_call_id"]
            assert result["content"] == "🌍" * ((most - 24) // 4) + " […]"


async def test_an_oversized_run_keeps_both_ends_of_its_text(api, scripted):
    scripted.call("list_files")
    scripted.call("write_file", path="big.txt", content="x" * 30_000)
    scripted.call("deliver_file", path="big.txt")
    scripted.say("Done: " + "é" * 20_000 + " Anything else?")
    earlier, marked = await sent(api, scripted, await talk(api, "Start " + "🌍" * 10_000 + " finish"))
    assert marked and 23_900 < weight(earlier) <= 24_000
    assert earlier[0]["content"].startswith("Start 🌍") and earlier[0]["content"].endswith("🌍 finish")
    assert earlier[-1]["content"].startswith("Done: é") and earlier[-1]["content"].endswith("é Anything else?")
    assert len(earlier) == 2


async def test_old_tool_output_and_arguments_are_shortened_before_any_words_go(api, scripted):
    (api.workspace / "rows").write_text("row\n" * 3500)
    conversation = await talk(api, "Leave out the USA")
    scripted.call("write_file", path="big.txt", content="x" * 30_000)
    await api.run("Write", conversationId=conversation)
    for text in ("Older", "Newer"):
        scripted.call("read_file", path="rows")
        await api.run(text, conversationId=conversation)
    earlier, marked = await sent(api, scripted, conversation)
    assert texts(earlier) == ["Leave out the USA", "Write", "Older", "Newer"] and marked and weight(earlier) <= 24_000
    written, older, newer = texts(earlier, "tool")
    assert "[…]" not in written and older.endswith("[…]") and newer.count("row") == 3500
    arguments = json.loads(earlier[3]["tool_calls"][0]["function"]["arguments"])
    assert arguments["path"] == "big.txt" and arguments["content"].endswith("x […]")


async def test_unfinished_runs_are_shown_until_one_completes(api, scripted):
    conversation = await talk(api, "First")
    scripted.call("list_files")
    scripted.fail(400)
    assert (await api.run("Report", conversationId=conversation))["kind"] == "failed"
    scripted.fail(400)
    assert (await api.run("Go on", conversationId=conversation))["kind"] == "failed"
    await api.run("Continue", conversationId=conversation)
    earlier = scripted.requests[-1]["messages"][3:-1]
    assert [message["role"] for message in earlier] == ["user", "assistant", "tool", "assistant", "user", "assistant"]
    assert (earlier[0]["content"], earlier[-1]["content"]) == ("Report", context.UNFINISHED_NOTICE)
    assert context.UNFINISHED_NOTICE not in api.transcript_file(conversation).read_text()
    assert texts((await sent(api, scripted, conversation))[0]) == ["First", "Continue"]


async def test_the_person_is_told_only_when_something_was_left_out(api, scripted):
    async def told(text):
        return [event["text"] for event in events_in(await api.chat(text), "context_omitted")]

    await api.ok("PATCH", A, {"limits": {"contextRuns": 1, "contextBytes": 100}})
    (api.workspace / "a").write_text("a" * 200)
    scripted.call("read_file", path="a")
    assert await told("First") == []
    assert ["tool calls" in text for text in await told("Second")] == [True]
    assert ["earlier messages" in text for text in await told("Third")] == [True]


async def test_the_local_date_reaches_the_model_and_changes_the_prompt_once_a_day(api, scripted, clock, monkeypatch):
    def now():
        return datetime.fromtimestamp(clock() / 1000, timezone(timedelta(hours=9)))

    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "JST-9")
            time.tzset()
            clock.advance((25 - now().hour) * 3600)  # one at night, when UTC is a day behind
            conversation, days = await api.new(), []
            for hours in (0, 12, 12):
                clock.advance(hours * 3600)
                days.append(now().date().isoformat())
                await api.run("Hello", conversationId=conversation)
    finally:
        time.tzset()
    night, noon, next_night = (request["messages"][0]["content"] for request in scripted.requests)
    assert night == noon == next_night.replace(days[2], days[0]).replace(f"{now():%A}", f"{now() - timedelta(1):%A}")
    assert days[0] in night and days[2] in next_night and "JST (UTC+09:00)" in night
    assert "JST" not in api.transcript_file(conversation).read_text()


async def test_a_call_left_unanswered_by_a_crash_is_shown_with_an_unknown_outcome_and_not_run_again(
    home, model, process
):
    async with process.start("--model", "openai-chat:scripted").api() as api:
        conversation = await talk(api, "Before")
        model.call("write_file", path="a.txt", content="once")
        model.say(hold=True)
        await api.run("Write", conversationId=conversation, wait=False)
        await model.received(3)
    process.kill()
    path = api.transcript_file(conversation)
    *kept, result = path.read_bytes().splitlines(keepends=True)
    assert b"toolResult" in result
    path.write_bytes(b"".join(kept))
    (api.workspace / "a.txt").unlink()

    async with in_process(home) as api:
        earlier, _ = await sent(api, model, conversation)
        assert (texts(earlier), earlier[-1]["content"]) == (["Before", "Write"], context.UNFINISHED_NOTICE)
        assert context.NO_RESULT_NOTICE in texts(earlier, "tool")[0]
        assert not (api.workspace / "a.txt").exists()


async def test_instructions_and_earlier_runs_reach_the_model_but_not_the_transcript(api, scripted):
    await api.ok("PATCH", A, {"instructions": "Answer in Welsh", "limits": {"contextRuns": 1}})
    conversation = await talk(api, "First", "Second")
    scripted.call("list_files")
    exit = await api.run("Third", conversationId=conversation)
    request = json.dumps(scripted.requests[-1])
    assert [request.count(text) for text in ("Answer in Welsh", context.OMISSION_NOTICE, "Second", "First")] == [
        1,
        1,
        1,
        0,
    ]
    own = (await api.read(f"/api/runs/{exit['runId']}/transcript"))["messages"]
    assert ([m["role"] for m in own], texts(own)) == (["user", "assistant", "tool", "assistant"], ["Third"])
    stored = api.transcript_file(conversation).read_text()
    assert [stored.count(text) for text in ("Welsh", context.OMISSION_NOTICE, "Second", "deliver_file")] == [0, 0, 1, 0]


TEXT = st.builds(str.__mul__, st.text("a \né語🌍", max_size=4), st.integers(1, 20))
CALL = st.tuples(TEXT, st.none() | TEXT)
RUN = st.tuples(TEXT, st.lists(st.tuples(TEXT, st.lists(CALL, max_size=3)), max_size=4), st.booleans())


def branch(runs):
    for number, (question, steps, completed) in enumerate(runs):
        messages = [pi.user(f"{number}{question}")]
        for text, asked in steps:
            calls = [
                (pi.Block("toolCall", id=f"{number}-{len(messages)}-{n}", name="t", arguments={"a": argument}), output)
                for n, (argument, output) in enumerate(asked)
            ]
            messages.append(pi.assistant([pi.Block("text", text), *(call for call, _ in calls)], "m", "stop"))
            messages += [pi.tool_result(call, output, is_error=False) for call, output in calls if output is not None]
        yield from ((pi.message_entry(message, None, 0), SimpleNamespace(completed=completed)) for message in messages)


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.lists(RUN, max_size=4), st.integers(0, 4), st.integers(0, 14), st.integers(0, 40) | st.integers(0, 900))
def test_any_context_is_within_its_limits_and_has_whole_pairs(runs, most_runs, most_messages, most_bytes):
    limits = Limits(context_runs=most_runs, context_messages=most_messages, context_bytes=most_bytes)
    built = context.build(reversed(list(branch(runs))), limits)
    everything = "".join(m.text + "".join(call.arguments_text for call in m.calls) for m in built.messages)
    assert len(everything.encode()) <= most_bytes and "\ufffd" not in everything
    assert len(built.messages) <= most_messages

    waiting = []
    for message in built.messages:
        if message.role == "toolResult":
            assert message.tool_call_id == waiting.pop(0)
        else:
            assert not waiting and (message.text.strip() or message.calls)
            waiting = [call.id for call in message.calls]
    assert not waiting
    assert "assistant assistant" not in " ".join(message.role for message in built.messages)

    completed = [str(number) for number, run in enumerate(runs) if run[2] or not any(r[2] for r in runs[number:])]
    included = [message.text[0] for message in built.messages if message.role == "user"]
    assert len(included) == built.runs <= most_runs
    if most_bytes >= 200:
        assert included == completed[len(completed) - built.runs :]
        assert included or not (completed and most_runs and most_messages)
    assert built.omitted or not built.words_omitted
    if not built.words_omitted:
        said = [text for n in map(int, completed) for text in (runs[n][0], *(text for text, _ in runs[n][1]))]
        assert included == completed and all(text in everything for text in said if text.strip())
