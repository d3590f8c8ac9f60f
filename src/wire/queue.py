"""Inputs that do not wait for an answer: the user's queue, and messages between Agents."""

from typing import Literal

from .base import Body, Listing, Wire
from .conversations import ExpectedSelection
from .runs import Attachment, Origin, RequestId

ItemStatus = Literal["held", "pending", "running", "uncertain", "completed", "failed", "interrupted"]


class NewItem(Body, frozen=True):
    request_id: RequestId
    expected_selection: ExpectedSelection
    message: str
    attachments: tuple[Attachment, ...] = ()


class Item(Wire, frozen=True):
    """An item is a run, and has that run's id."""

    id: str
    run_id: str
    conversation_id: str
    origin: Origin
    message: str
    status: ItemStatus
    created_at: int


class ItemReply(Wire, frozen=True):
    item: Item


class ItemList(Listing, frozen=True):
    items: list[Item]


class Payload(Body, frozen=True):
    text: str


class InboxMessage(Body, frozen=True, rename={"sender": "from"}):
    """`from` is the sending Agent's id or name."""

    sender: str
    payload: Payload
