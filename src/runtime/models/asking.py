"""One question to an Agent's model, outside any run and with no tools."""

import asyncio

from ...storage.transcripts import pi
from ...storage.transcripts.pi import PiMessage
from ...wire.agents import NO_MODEL, Agent
from ...wire.errors import ModelFailed, ModelRequired
from ...wire.runs import Input
from ..failure import RunFailed
from .account import Account
from .choice import model_for
from .model import ContextOverflow, Prompt
from .patience import reply_patiently


def require_model(agent: Agent) -> Agent:
    if agent.model == NO_MODEL:
        raise ModelRequired(
            f"This needs a model. Set one with `turnlog agent edit {agent.name} --model PROVIDER:NAME`."
        )
    return agent


def was_too_long(error: ModelFailed) -> bool:
    """Whether `ask` failed because the text was more than the model can read."""
    return isinstance(error.__cause__, ContextOverflow)


async def ask(agent: Agent, account: Account, instructions: str, text: str) -> PiMessage:
    try:
        async with asyncio.timeout(agent.limits.seconds):
            model = await model_for(agent, account)
            prompt = Prompt(instructions, [], Input("."), [], [pi.user(text)])
            reply = await reply_patiently(model, prompt, lambda _: None, lambda *_: None)
    except RunFailed as error:
        raise ModelFailed(f"{error} Nothing was changed.") from error
    except TimeoutError:
        raise ModelFailed(f"{agent.model} did not answer in {agent.limits.seconds} s. Nothing was changed.") from None
    if not reply.text.strip():
        raise ModelFailed(f"{agent.model} gave an empty answer. Nothing was changed; try again.")
    return reply
