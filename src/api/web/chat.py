"""The chat page, and the pieces that its script fetches."""

import asyncio
import os

from litestar import Response, get, post
from litestar.params import JSONBody
from litestar.response import Redirect

from ...projections import conversations, runs, selections
from ...runtime.models.account import Account
from ...runtime.models.asking import ask, require_model
from ...services.agents import agents
from ...services.approvals import approvals
from ...services.runs import queue, resending
from ...services.runs.runs import unwritten_failure
from ...wire.base import EVERYTHING, Body, Page
from ...wire.limits import MESSAGE_BODY_BYTES
from ..access import OWNER, READ, WRITE
from ..bounds import FOR_AGENTS
from ..request import AgentName, ApiRequest, Id
from . import thread
from .frame import Text, framing
from .rendering import html_reply, markdown, page

PART = "/parts/agents/{agent:str}"
RECENT_CONVERSATIONS = 10

# The variable that shows a provider to be usable, and a model of it to start from.
PROVIDERS = {
    "ANTHROPIC_API_KEY": "anthropic:claude-sonnet-5-5",
    "OPENAI_API_KEY": "openai:gpt-6.1-sol",
    "OLLAMA_BASE_URL": "ollama:qwen3",
}


@get("/", opt=READ | FOR_AGENTS)
async def first_page(request: ApiRequest) -> Redirect:
    first = next(iter((await framing(request)).agents), None)
    return Redirect(f"/agents/{first}" if first else "/settings", status_code=303)


@get("/agents/{agent:str}", opt=READ | FOR_AGENTS)
async def chat_page(request: ApiRequest, agent: AgentName) -> Response[str]:
    frame, store, agent_id = await framing(request), request.store, request.agent_id(agent)
    selection = selections.get(store.db, agent_id)
    selected = selection.conversation_id
    alone = runs.concurrency(store.db, agent_id) == 1
    in_the_way = runs.open_of(store.db, agent_id) if alone else runs.open_in(store.db, agent_id, selected or "")
    running = [run for run in in_the_way if run.status == "running"]
    pending = (await store.read_in_thread(approvals.page, "pending", None, None, EVERYTHING)).approvals
    return await asyncio.to_thread(  # colouring code takes a while
        frame.show,
        "chat.html",
        agent=agents.get(store.db, agent_id),
        selection=selection,
        conversation=conversations.get(store.db, agent_id, selected) if selected else None,
        thread=await store.read_in_thread(thread.read, store.home, agent_id, selected) if selected else thread.EMPTY,
        failure=selected and store.read(unwritten_failure, selected),
        held=[hold for hold in reversed(pending) if hold.agent_id == agent_id and not (hold.file or hold.tool)],
        calls=[hold for hold in reversed(pending) if hold.tool and hold.conversation_id == selected],
        running=running[0] if running else None,
        queued=(await store.read_in_thread(queue.page, store.home, agent_id, EVERYTHING)).items[::-1],
        models=[(variable, model) for variable, model in PROVIDERS.items() if os.environ.get(variable)],
        recent=conversations.page(store.db, agent_id, Page(limit=RECENT_CONVERSATIONS), "current"),
    )


@get(PART + "/conversations/{id:str}", opt=READ | FOR_AGENTS)
async def thread_part(
    request: ApiRequest, agent: AgentName, id: Id, before: Text = "", after: Text = ""
) -> Response[str]:
    store = request.store
    found = await store.read_in_thread(thread.read, store.home, request.agent_id(agent), id, before, after)
    return await asyncio.to_thread(page, "thread.html", thread=found)


@get(PART + "/conversations/{id:str}/sent", opt=WRITE | FOR_AGENTS)
async def sent_part(request: ApiRequest, agent: AgentName, id: Id, message: Text = "") -> resending.Sent:
    store = request.store
    return await store.read_in_thread(resending.as_sent, store.home, request.agent_id(agent), id, message)


@get("/parts/cards/{id:str}", opt=READ | FOR_AGENTS)
async def card_part(request: ApiRequest, id: Id) -> Response[str]:
    return page("card.html", card=request.store.read(thread.card, id))


class MarkdownSource(Body, frozen=True):
    text: str


@post("/parts/markdown", opt=READ | FOR_AGENTS, request_max_body_size=MESSAGE_BODY_BYTES)
async def markdown_part(data: JSONBody[MarkdownSource]) -> Response[str]:
    return html_reply(await asyncio.to_thread(markdown, data.text))


@post(f"{PART}/test", opt=OWNER, status_code=200)
async def test_model(request: ApiRequest, agent: AgentName) -> MarkdownSource:
    found = require_model(request.store.read(agents.get, request.agent_id(agent)))
    account = Account(request.store, found.id, "test")
    reply = await ask(found, account, "This is a test of the connection.", "Answer with one short sentence.")
    return MarkdownSource(f"{found.model} answered: {reply.text[:200]}")
