from litestar import delete, get, post
from litestar.params import JSONBody

from ...services.runs import inbox, queue
from ...services.runs.inputs import Submission, require_not_held
from ...wire.base import Page
from ...wire.limits import ATTACHMENT_BODY_BYTES, MESSAGE_BODY_BYTES, PAGE_DEFAULT
from ...wire.queue import InboxMessage, NewQueueItem, QueueItemList, QueueItemReply
from ...wire.runs import Input, RunReference
from ..access import OWNER, READ, WRITE
from ..bounds import FOR_AGENTS
from ..request import AGENT, AgentName, ApiRequest, Id, Limit, Offset

ITEM = AGENT + "/queue/{id:str}"


async def _item_reply(request: ApiRequest, agent_id: str, run_id: str) -> QueueItemReply:
    return QueueItemReply(await request.store.read_in_thread(queue.get, request.store.home, agent_id, run_id))


@post(f"{AGENT}/queue", opt=WRITE | FOR_AGENTS, status_code=202, request_max_body_size=ATTACHMENT_BODY_BYTES)
async def enqueue(request: ApiRequest, agent: AgentName, data: JSONBody[NewQueueItem]) -> QueueItemReply:
    """Queue a message for the selection that you saw. It runs there, in its turn, also after a restart."""
    given, expected = Input(data.message, data.attachments), data.expected_selection.as_selection()
    asked = Submission("queue", given, expected=expected, request_id=data.request_id)
    run, _ = await request.runner.submit(request.actor, request.agent_id(agent), asked)
    return await _item_reply(request, run.agent_id, run.id)


@get(f"{AGENT}/queue", opt=READ | FOR_AGENTS)
async def list_queue(
    request: ApiRequest, agent: AgentName, limit: Limit = PAGE_DEFAULT, offset: Offset = 0
) -> QueueItemList:
    """The queued messages that are pending, running or uncertain, newest first."""
    return await request.store.read_in_thread(
        queue.page, request.store.home, request.agent_id(agent), Page(limit, offset)
    )


@delete(ITEM, opt=WRITE | FOR_AGENTS, status_code=200)
async def cancel_item(request: ApiRequest, agent: AgentName, id: Id) -> QueueItemReply:
    """Take a pending item out of line."""
    await request.store.write(request.actor, queue.cancel, agent_id := request.agent_id(agent), id)
    return await _item_reply(request, agent_id, id)


@post(f"{ITEM}/reconcile", opt=WRITE | FOR_AGENTS, status_code=200)
async def reconcile_item(request: ApiRequest, agent: AgentName, id: Id) -> QueueItemReply:
    """Acknowledge an uncertain item, so that the queue goes on. It is not run again."""
    await request.store.write(request.actor, queue.reconcile, agent_id := request.agent_id(agent), id)
    return await _item_reply(request, agent_id, id)


@post(f"{AGENT}/messages", opt=OWNER, status_code=202, request_max_body_size=MESSAGE_BODY_BYTES)
async def send_message(request: ApiRequest, agent: AgentName, data: JSONBody[InboxMessage]) -> RunReference:
    """Wake an Agent with a message from another, if policy lets that one write to it."""
    wake = await request.store.write(request.actor, inbox.send, data.sender, agent, data.payload.text)
    require_not_held(request.store.db, wake)
    return RunReference(wake.id, wake.conversation_id)
