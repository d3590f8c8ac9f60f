"""Which model answers for an Agent."""

import asyncio
import importlib

from ...wire.agents import NO_MODEL, Agent
from .model import Model
from .none import NoModel


async def model_for(agent: Agent) -> Model:
    if agent.model == NO_MODEL:
        return NoModel(agent.name)
    # The SDKs take a second or two to import, so only an Agent that needs one pays, and off the event loop.
    provider = await asyncio.to_thread(importlib.import_module, ".provider", __package__)
    model: Model = await asyncio.to_thread(provider.ProviderModel, agent.model, asyncio.get_running_loop())
    return model
