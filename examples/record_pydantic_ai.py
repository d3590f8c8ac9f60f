"""A pydantic-ai agent that keeps its conversations in turnlog: python record_pydantic_ai.py KEY MESSAGE

It needs OPENAI_API_KEY and a running daemon.
"""

import asyncio
import sys
from typing import Any

from pydantic_ai import Agent, ModelMessagesTypeAdapter

import turnlog

MODEL = "openai:gpt-6-luna"
agent = Agent(MODEL)


@agent.tool_plain
def stock(product: str) -> str:
    """How much of a product is in stock."""
    return f"12 boxes of {product}"


def as_chat(part: Any) -> dict[str, Any] | None:
    match part.part_kind:
        case "user-prompt" | "text":
            return {"role": "assistant" if part.part_kind == "text" else "user", "content": part.content}
        case "tool-call":
            function = {"name": part.tool_name, "arguments": part.args_as_json_str()}
            return {"role": "assistant", "tool_calls": [{"id": part.tool_call_id, "function": function}]}
        case "tool-return":
            return {"role": "tool", "tool_call_id": part.tool_call_id, "content": part.model_response_str()}


async def main(key: str, question: str) -> None:
    async with turnlog.connect() as client:
        log = client.agent("assistant")
        past = await log.recording(key)
        history = ModelMessagesTypeAdapter.validate_python([own for m in past.messages for own in m.item or ()])
        async with agent.run_stream_events(question, message_history=history) as events:
            result = [event async for event in events][-1].result
        turn = [chat for message in result.new_messages() for part in message.parts if (chat := as_chat(part))]
        turn[-1]["item"] = ModelMessagesTypeAdapter.dump_python(result.new_messages(), mode="json")
        usage = {"inputTokens": result.usage.input_tokens, "outputTokens": result.usage.output_tokens}
        await log.record(key, turn, model=MODEL, usage=usage, expected_count=past.count)
    print(result.output)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
