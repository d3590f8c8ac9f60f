"""An OpenAI Agents SDK program as an Agent. turnlog gives it history, saved files and approvals.

It needs `pip install openai-agents`, and OPENAI_API_KEY in its Agent's `env`.
"""

import asyncio
import os
import sys
from pathlib import Path

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

import turnlog

turn = turnlog.current_turn()


@function_tool
async def send_report(text: str) -> str:
    """Give the user a report as a Markdown file."""
    Path("report.md").write_text(text, encoding="utf-8")
    result = await turn.deliver("report.md")
    return f"Saved as {result.name}."


async def main() -> None:
    set_tracing_disabled(True)  # or the SDK would send a copy of each run to OpenAI
    model = OpenAIChatCompletionsModel(os.environ.get("OPENAI_MODEL", "gpt-6-luna"), AsyncOpenAI())
    agent = Agent(name="writer", instructions=turn.context.instructions, model=model, tools=[send_report])
    history = [{"role": m.role, "content": m.content} for m in turn.context.messages if m.role != "tool" and m.content]
    reply = Runner.run_streamed(agent, [*history, {"role": "user", "content": sys.stdin.read()}])
    async for _ in reply.stream_events():
        pass  # a streamed request keeps the connection busy during a long reply
    print(reply.final_output)


if __name__ == "__main__":
    asyncio.run(main())
