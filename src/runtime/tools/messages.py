"""The tool with which one Agent wakes another."""

from dataclasses import replace

from msgspec import Struct

from ...events.base import agent_actor
from ...services.runs import inbox
from .tool import Output, Tool, ToolUse, tool


class AgentMessage(Struct):
    agent: str
    text: str


@tool(AgentMessage)
async def send_message(call: ToolUse, message: AgentMessage) -> Output:
    """Send a message to another Agent of your Team, which reads it in a run of its own. No reply comes back here."""
    sender = call.run.agent_id
    wake = await call.store.write(agent_actor(sender), inbox.send, sender, message.agent, message.text, call.run.id)
    return Output("The message waits for the owner's approval." if wake.status == "held" else "The message was sent.")


def message_tools(recipients: list[str]) -> list[Tool]:
    described = f"{send_message.description} You may write to: {', '.join(recipients)}."
    return [replace(send_message, description=described)] if recipients else []
