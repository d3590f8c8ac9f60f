"""One question to an Agent's model, outside any run and with no tools."""

import asyncio

from ...storage import pi
from ...storage.pi import PiMessage
from ...wire.agents import NO_MODEL, Agent
from ...wire.errors import ModelFailed, ModelRequired
from ...wire.runs import Input
from ..failure import RunFailed
from .account import Account
from .choice import model_for
from .model import Prompt


def require_model(agent: Agent) -> Agent:
    if agent.model == NO_MODEL:
        raise ModelRequired(
            f"This needs a model. Set one with `turnlog agent edit {agent.name} --model PROVIDER:NAME`."
        )
    return agent


async def ask(agent: Agent, account: Account, instructions: str, text: str) -> PiMessage:
    try:
        async with asyncio.timeout(agent.limits.seconds):
            model = await model_for(agent, account)
            reply = await model.reply(Prompt(instructions, [], Input("."), [], [pi.user(text)]), lambda _: None)
    except RunFailed as error:
        raise ModelFailed(f"{error} Nothing was changed.") from None
    except TimeoutError:
        raise ModelFailed(f"{agent.model} did not answer in {agent.limits.seconds} s. Nothing was changed.") from None
    if not reply.text.strip():
        raise ModelFailed(f"{agent.model} gave an empty answer. Nothing was changed; try again.")
    return reply
