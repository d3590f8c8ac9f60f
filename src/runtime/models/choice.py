"""Which model answers for an Agent."""

import asyncio

from ...wire.agents import NO_MODEL, Agent
from ..loading import first_in_thread, import_in_thread
from .account import Account
from .model import Model
from .none import NoModel


async def model_for(agent: Agent, account: Account) -> Model:
    if agent.model == NO_MODEL:
        return NoModel(agent.name)
    provider = await import_in_thread(".providers.provider", __package__)
    client = agent.model, asyncio.get_running_loop()
    model: Model = await first_in_thread(client, provider.ProviderModel, *client, account, agent.limits.seconds)
    return model
