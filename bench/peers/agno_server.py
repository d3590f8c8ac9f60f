"""Agno's AgentOS on SQLite: `python agno_server.py FOLDER PORT`"""

import os
import sys

import uvicorn
from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.media.storage.local import LocalMediaStorage
from agno.models.base import Model
from agno.models.response import ModelResponse
from agno.os import AgentOS


class Instant(Model):
    def invoke(self, *_, **__):
        return ModelResponse(role="assistant", content=os.environ["BENCH_REPLY"])

    async def ainvoke(self, *_, **__):
        return self.invoke()

    # The base class demands these, and a turn that does not stream calls none of them.
    invoke_stream = ainvoke_stream = _parse_provider_response = _parse_provider_response_delta = None


def model():
    if "OPENAI_BASE_URL" not in os.environ:
        return Instant(id="instant")
    from agno.models.openai import OpenAIChat  # only here, or its SDK would count in every figure of memory

    return OpenAIChat(id="scripted")


folder, port = sys.argv[1:]
stores = {"db": SqliteDb(db_file=f"{folder}/agno.db"), "media_storage": LocalMediaStorage(f"{folder}/media")}
agent = Agent(id="assistant", model=model(), add_history_to_context=True, telemetry=False, **stores)
app = AgentOS(agents=[agent], telemetry=False, tracing=False, **stores).get_app()
uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")
