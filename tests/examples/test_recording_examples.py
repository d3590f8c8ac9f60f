import asyncio
import importlib.util
import json
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("framework", ["langgraph", "pydantic_ai"])
async def test_a_framework_records_its_turns_and_goes_on_from_them(framework, model, client, capsys, monkeypatch):
    pytest.importorskip(framework)
    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")  # whatever the developer has set
    spec = importlib.util.spec_from_file_location("example", EXAMPLES / f"record_{framework}.py")
    example = importlib.util.module_from_spec(spec)
    await asyncio.to_thread(spec.loader.exec_module, example)
    model.call("stock", product="tea")
    for words in ("Twelve.", "Yes."):  # LangGraph takes a reply with an earlier one's id for its replacement
        model.say(words, edit=lambda event, words=words: event.get("response", {}).update(id=f"resp_{words}"))

    await example.main("ticket-7", "How much tea?")
    await example.main("ticket-7", "Is that enough?")

    said = ["How much tea?", "", "12 boxes of tea", "Twelve.", "Is that enough?"]
    assert capsys.readouterr().out.endswith("Twelve.\nYes.\n")
    sent = model.requests[-1]["input"]
    assert all(words in json.dumps(item) for words, item in zip(said, sent, strict=True))
    recorded = (await client.agent("assistant").recording("ticket-7")).messages
    assert [message.content or "" for message in recorded] == [*said, "Yes."]
    assert recorded[1].tool_calls[0].id == recorded[2].tool_call_id
