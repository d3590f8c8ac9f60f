"""The agent that `adk api_server` finds in this folder."""

import os

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmResponse
from google.genai.types import ModelContent


class Instant(BaseLlm):
    async def generate_content_async(self, *_, **__):
        yield LlmResponse(content=ModelContent(os.environ["BENCH_REPLY"]))


root_agent = LlmAgent(name="assistant", model=Instant(model="instant"))
