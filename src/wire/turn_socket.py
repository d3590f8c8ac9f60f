"""What a command Agent's program and its turn say to each other, one line each way."""

from .base import Body, Wire
from .results import Result
from .runs import RequestId

SOCKET_VARIABLE = "TURNLOG_TURN_SOCKET"
CONTEXT_VARIABLE = "TURNLOG_CONTEXT"
RUN_FOLDER_VARIABLE = "TURNLOG_RUN_FOLDER"
WORKSPACE_VARIABLE = "TURNLOG_WORKSPACE"


class Delivery(Body, frozen=True):
    path: str
    call_id: RequestId | None = None


class DeliveryReply(Wire, frozen=True, omit_defaults=True):
    result: Result | None = None
    error: str | None = None
