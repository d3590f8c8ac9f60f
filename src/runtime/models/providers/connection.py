"""A provider's model with its client, settings and key."""

import inspect
import os
import re
from asyncio import AbstractEventLoop
from functools import lru_cache
from typing import Any
from urllib.request import getproxies

import httpx2
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class

from ....host.loopback import is_loopback
from .pools import SmallPools
from .reply_limits import meter_responses
from .schemas import translate_once

OLLAMA_URL = "http://localhost:11434/v1"
CONNECT_SECONDS = 5
READ_SECONDS = 600

_SETTING = re.compile(r"_(API_KEY|BASE_URL)$")


def connect(name: str, loop: AbstractEventLoop) -> Model:
    return _cached_model(name, loop, frozenset(os.environ.items()))


def _clean_settings(name: str) -> None:
    """Each SDK reads the environment itself, and would send a file's line end or byte-order mark along."""
    for variable, value in os.environ.copy().items():
        if _SETTING.search(variable) and (clean := value.strip("\ufeff \t\r\n\xa0")) != value:
            os.environ[variable] = clean
    variable = f"{re.split('[-:]', name)[0].upper()}_API_KEY"
    if not re.fullmatch("[ -~]*", os.environ.get(variable, "")):
        raise ValueError(f"{variable} holds a character that no key has, such as a line break or a curly quote")


@lru_cache(maxsize=16)
def _cached_model(name: str, _loop: AbstractEventLoop, _environment: frozenset[tuple[str, str]]) -> Model:
    """A new client spends 40 ms on loading certificates. One is good for as long as its loop and its settings."""
    _clean_settings(name)
    model = infer_model(name, _provider)
    kind: Any = type(model)
    # By name, because importing an SDK that this model does not use takes seconds.
    if kind.__name__ in ("OpenAIChatModel", "OllamaModel"):
        from .chat import ChatModel, profile_for
        from .ollama import OllamaModel

        kind = OllamaModel if model.system == "ollama" else ChatModel
        model = kind(model.model_name, provider=model.provider, profile=profile_for(model))
    elif model.system == "anthropic" or "claude" in model.model_name:  # the others cache without being asked
        model = kind(model.model_name, provider=model.provider, settings={"cache": True})
    _take_charge(model)
    translate_once(model)
    return model


def _take_charge(model: Model) -> None:
    """Meter the responses of the model's SDK, and stop its own retries, which nobody would see."""
    sdk = getattr(model, "client", None)
    http = getattr(sdk, "_client", None)
    if sdk and isinstance(http, httpx2.AsyncClient):
        sdk.max_retries = 0
        meter_responses(http)


def _provider(name: str) -> Provider[Any]:
    if name.startswith("gateway/"):
        return infer_provider(name)
    kind: Any = infer_provider_class(name)
    if "http_client" not in inspect.signature(kind).parameters:
        return infer_provider(name)
    address = {"base_url": os.environ.get("OLLAMA_BASE_URL") or OLLAMA_URL} if name == "ollama" else {}
    # Only the provider knows its address, so it is made once to be asked.
    provider: Provider[Any] = kind(**address, http_client=_http_client(direct=True))
    if getproxies() and not is_loopback(provider.base_url):
        provider = kind(**address, http_client=_http_client(direct=False))
    return provider


def _http_client(*, direct: bool) -> httpx2.AsyncClient:
    """A client that is given a transport takes no proxy from the environment."""
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(READ_SECONDS, connect=CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None),
        transport=SmallPools() if direct else None,
    )
