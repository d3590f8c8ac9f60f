"""A provider's model with its client, settings and key."""

import os
from asyncio import AbstractEventLoop
from functools import lru_cache
from typing import Any

from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider

OLLAMA_URL = "http://localhost:11434/v1"


def connect(name: str, loop: AbstractEventLoop) -> Model:
    return _cached_model(name, loop, frozenset(os.environ.items()))


@lru_cache(maxsize=16)
def _cached_model(name: str, _loop: AbstractEventLoop, _environment: frozenset[tuple[str, str]]) -> Model:
    """A new client spends 40 ms on loading certificates. One is good for as long as its loop and its settings."""
    return infer_model(name, _provider)


def _provider(name: str) -> Provider[Any]:
    if name == "ollama":
        from pydantic_ai.providers.ollama import OllamaProvider

        return OllamaProvider(base_url=os.environ.get("OLLAMA_BASE_URL") or OLLAMA_URL)
    return infer_provider(name)
