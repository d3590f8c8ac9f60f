"""Which model answers for an Agent."""

import asyncio

from ...wire.agents import NO_MODEL, Agent
from ..extras import imported, loading
from .model import Model
from .none import NoModel


async def model_for(agent: Agent) -> Model:
    if agent.model == NO_MODEL:
        return NoModel(agent.name)
    provider = await imported(".provider", __package__)
    model: Model = await loading(provider.ProviderModel, agent.model, asyncio.get_running_loop())
    return model
