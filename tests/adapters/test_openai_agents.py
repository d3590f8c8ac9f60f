import asyncio
import json
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

agents = pytest.importorskip("agents")

from openai import AsyncOpenAI  # noqa: E402

from turnlog.adapters.openai_agents import TurnlogSession  # noqa: E402

TEXT = st.text(max_size=8) | st.sampled_from(["\x00", "a\u2028b\r\n", " ", "{}", '{"a": 1}', "[1]"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=4,
)


def shaped(kind, **fields):
    return st.fixed_dictionaries({"type": st.just(kind), **fields}, optional={"provider_data": JSON})


CONTENT = TEXT | st.lists(shaped("input_text", text=TEXT) | shaped("input_image", image_url=TEXT), max_size=2)
ITEMS = st.one_of(
    st.fixed_dictionaries({"role": st.sampled_from(["user", "assistant", "system", "developer"]), "content": CONTENT}),
    shaped("message", role=st.just("assistant"), content=st.lists(shaped("refusal", refusal=TEXT), max_size=2)),
    shaped("function_call", call_id=TEXT, name=TEXT, arguments=TEXT),
    shaped("function_call_output", call_id=TEXT, output=CONTENT),
    shaped("reasoning", encrypted_content=TEXT),
    st.dictionaries(st.sampled_from(["type", "role", "content", "id"]), JSON),
)
ADDING = st.tuples(st.just("add_items"), st.lists(ITEMS, max_size=4))
CALLS = st.one_of(
    ADDING,
    st.tuples(st.just("get_items"), st.none() | st.integers(-1, 6)),
    st.sampled_from([("pop_item",), ("pop_item",), ("clear_session",)]),
)


async def test_any_calls_give_what_sqlite_session_gives(client):
    loop = asyncio.get_running_loop()

    async def compare(calls, limit):
        key, chosen = str(uuid4()), {"limit": limit}
        ours = TurnlogSession(key, client=client, session_settings=chosen)
        theirs = agents.SQLiteSession(key, session_settings=chosen)
        for name, *arguments in [*calls, ("get_items", -1)]:
            got, expected = [await getattr(session, name)(*arguments) for session in (ours, theirs)]
            assert json.dumps(got) == json.dumps(expected)  # == would let 1 pass for 1.0, and keys change places
        theirs.close()

    @settings(
        max_examples=25,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(ADDING, st.lists(CALLS, min_size=4, max_size=12), st.none() | st.integers(0, 3))
    def check(first, calls, limit):
        asyncio.run_coroutine_threadsafe(compare([first, *calls], limit), loop).result()

    await asyncio.to_thread(check)


async def test_the_sdk_goes_on_from_its_session_and_people_can_read_it(model, api):
    @agents.function_tool
    def stock(product: str) -> str:
        return f"12 boxes of {product}"

    agents.set_tracing_disabled(True)
    clerk = agents.Agent("clerk", model=agents.OpenAIChatCompletionsModel("scripted", AsyncOpenAI()), tools=[stock])
    model.call("stock", product="tea")
    model.say("Twelve.")
    model.say("Yes.")

    for question in ("How much tea?", "Is that enough?"):
        async for _ in agents.Runner.run_streamed(clerk, question, session=TurnlogSession("ticket-7")).stream_events():
            pass

    said = ["How much tea?", "", "12 boxes of tea", "Twelve.", "Is that enough?"]
    assert [message.get("content") or "" for message in model.requests[-1]["messages"]] == said
    (conversation,) = (await api.read("/api/agents/assistant/conversations", key="ticket-7"))["conversations"]
    assert [message["content"] for message in await api.messages(conversation["id"])] == [*said, "Yes."]


async def test_popping_keeps_the_item_in_the_transcript_and_clearing_erases_it(api):
    def stored():
        return any(b"quince" in path.read_bytes() for path in api.home.rglob("*") if path.is_file())

    session, other = TurnlogSession("a"), TurnlogSession("b")
    await session.add_items([{"role": "user", "content": "quince"}])
    await other.add_items(kept := [{"role": "user", "content": "pear"}])

    await session.pop_item()
    assert await session.get_items() == [] and stored()
    await session.clear_session()
    assert await other.get_items() == kept and not stored()


async def test_messages_that_no_session_wrote_come_as_items(client):
    function = {"name": "stock", "arguments": "{}"}
    turn = [
        {"role": "assistant", "content": "I will look.", "tool_calls": [{"id": "c", "function": function}]},
        {"role": "tool", "tool_call_id": "c", "content": "12"},
    ]
    await client.agent("assistant").record("a", turn)

    assert await TurnlogSession("a").get_items() == [
        {"role": "assistant", "content": "I will look."},
        {"type": "function_call", "call_id": "c", **function},
        {"type": "function_call_output", "call_id": "c", "output": "12"},
    ]
