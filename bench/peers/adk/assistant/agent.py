"""The agent that `adk api_server` finds in this folder."""

import os

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmResponse
from google.genai.types import ModelContent


class Instant(BaseLlm):
    async def generate_content_async(self, *_, **__):
        yield LlmResponse(content=ModelContent(os.environ["BENCH_REPLY"]))


def model():
    if "OPENAI_BASE_URL" not in os.environ:
        return Instant(model="instant")
    from google.adk.integrations.openai import OpenAILlm  # only here, or its SDK would count in every figure of memory

    return OpenAILlm(model="scripted")


root_agent = LlmAgent(name="assistant", model=model())
