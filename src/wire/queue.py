"""Inputs that do not wait for an answer: the user's queue, and messages between Agents."""

from typing import Literal

from .base import Body, Listing, Wire
from .conversations import ExpectedSelection
from .runs import Attachment, Origin, RequestId

QueueItemStatus = Literal["held", "pending", "running", "uncertain", "completed", "failed", "interrupted", "paused"]


class NewQueueItem(Body, frozen=True):
    request_id: RequestId
    expected_selection: ExpectedSelection
    message: str
    attachments: tuple[Attachment, ...] = ()


class QueueItem(Wire, frozen=True):
    """An item is a run, and has that run's id."""

    id: str
    run_id: str
    conversation_id: str
    origin: Origin
    message: str
    status: QueueItemStatus
    created_at: int


class QueueItemReply(Wire, frozen=True):
    item: QueueItem


class QueueItemList(Listing, frozen=True):
    items: list[QueueItem]


class InboxPayload(Body, frozen=True):
    text: str


class InboxMessage(Body, frozen=True, rename={"sender": "from"}):
    """`from` is the sending Agent's id or name."""

    sender: str
    payload: InboxPayload
