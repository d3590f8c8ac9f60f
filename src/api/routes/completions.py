"""OpenAI's protocol. Its own documents describe it, so these routes are not in turnlog's."""

import asyncio
from collections.abc import AsyncIterator
from operator import itemgetter
from typing import Any

import msgspec
from litestar import Response, get, post
from litestar.params import JSONBody

from ...projections import agents
from ...runtime.completions.answer import Answer
from ...runtime.completions.asking import ask
from ...services.completions.question import Question, Sender
from ...wire.completions import KEY_HEADER, CompletionRequest
from ...wire.conversations import Key
from ...wire.errors import Cancelled, InvalidRequest, Unauthorized
from ...wire.limits import ATTACHMENT_BODY_BYTES
from ...wire.lines import json_line
from .. import bounds, end_users, openai_shapes, streams
from ..access import READ, WRITE
from ..bounds import FOR_USERS
from ..errors import as_turnlog_error
from ..request import AgentName, ApiRequest

_REVOKED = "This token was revoked during the run."


@get("/v1/models", opt=READ | FOR_USERS, include_in_schema=False)
async def list_models(request: ApiRequest) -> dict[str, Any]:
    db = request.store.db
    found = [agents.get(db, agent_id) for agent_id in request.auth.bounds.ids(db, "agents")]
    return {"object": "list", "data": sorted(map(openai_shapes.model, found), key=itemgetter("id"))}


@get("/v1/models/{agent:str}", opt=READ | FOR_USERS, include_in_schema=False)
async def get_model(request: ApiRequest, agent: AgentName) -> dict[str, Any]:
    return openai_shapes.model(agents.get(request.store.db, request.agent_id(agent)))


@post(
    "/v1/chat/completions",
    opt=WRITE | FOR_USERS,
    status_code=200,
    request_max_body_size=ATTACHMENT_BODY_BYTES,
    include_in_schema=False,
)
async def complete_chat(request: ApiRequest, data: JSONBody[CompletionRequest]) -> Response[Any]:
    bounds.require(request, "agents", data.model)
    question = await asyncio.to_thread(Question, request.agent_id(data.model), _sender(request, data), data)
    run = await ask(await request.swept(), request.runner, question)
    answer = Answer(request.service, question, run, live=bool(data.stream), tells_holds=not request.auth.bounds.user)
    head = {"id": f"chatcmpl-{run.id}", "created": run.created_at // 1000, "model": data.model}
    reply: Response[Any]
    if data.stream:
        with_usage = bool(data.stream_options and data.stream_options.include_usage)
        revoked = _event(openai_shapes.error(Unauthorized(_REVOKED)))
        reply = streams.live_reply(request, _chunks(request, answer, head, with_usage), streams.SSE, revoked)
    else:
        message = {"role": "assistant", "content": await _whole_text(request, answer), "refusal": None}
        choices = [{"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}]
        usage = _usage(request, answer)
        reply = Response({**head, "object": "chat.completion", "choices": choices, "usage": usage})
    reply.headers |= {"x-turnlog-conversation-id": run.conversation_id, "x-turnlog-run-id": run.id}
    return reply


def _sender(request: ApiRequest, data: CompletionRequest) -> Sender:
    retries = request.headers.get("x-stainless-retry-count", "")  # OpenAI's own clients send it
    try:
        named = request.headers.get(KEY_HEADER, "").encode("latin-1").decode()
        user_id, key = msgspec.convert((data.user or None, named or None), tuple[Key | None, Key | None])
    except (UnicodeError, msgspec.ValidationError):
        raise InvalidRequest(f"user and {KEY_HEADER} may each have 256 characters, in UTF-8.") from None
    if request.auth.bounds.user:  # a chat app fills `user` with an id of its own
        user_id = bounds.user_id(request, None)
    is_retry = retries not in ("", "0")
    return Sender(request.actor, user_id, key, request.headers.get("idempotency-key") or None, is_retry)


async def _whole_text(request: ApiRequest, answer: Answer) -> str:
    """If the client goes, the run goes on, and its answer is left for a retry."""

    async def collect() -> str:
        return "".join([piece async for piece in answer.pieces()])

    text, gone = asyncio.create_task(collect()), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([text, gone], return_when=asyncio.FIRST_COMPLETED)
        if request.service.revoked[request.actor].is_set():
            raise Unauthorized(_REVOKED)
        if not text.done():
            raise Cancelled("The client went away.")
        return text.result()
    finally:
        text.cancel()
        gone.cancel()


async def _chunks(request: ApiRequest, answer: Answer, head: dict[str, Any], with_usage: bool) -> AsyncIterator[bytes]:
    head = head | {"object": "chat.completion.chunk"} | ({"usage": None} if with_usage else {})

    def chunk(finish_reason: str | None = None, **delta: str) -> bytes:
        return _event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    yield chunk(role="assistant", content="")
    try:
        async for piece in answer.pieces():
            yield chunk(content=piece)
    except Exception as error:
        yield _event(openai_shapes.error(as_turnlog_error(request, error)))
        return
    usage = _event(head | {"choices": [], "usage": _usage(request, answer)}) if with_usage else b""
    yield chunk("stop") + usage + b"data: [DONE]\n\n"


def _usage(request: ApiRequest, answer: Answer) -> dict[str, Any]:
    return openai_shapes.usage(end_users.shown(answer.exits) if request.auth.bounds.user else answer.exits)


def _event(data: dict[str, Any]) -> bytes:
    return b"data: " + json_line(data) + b"\n"
