from typing import Annotated, Literal, get_args
from uuid import UUID

from msgspec import Meta, field

from . import limits
from .base import Body, Listing, Wire, one_line
from .conversations import ExpectedSelection, Key, Message, SourceName
from .errors import InvalidRequest, TooLarge
from .limits import size_text

Origin = Literal["chat", "run", "queue", "telegram", "schedule", "inbox", "job", "recorded"]
ExitKind = Literal["completed", "failed", "interrupted", "paused"]
RunStatus = Literal["held", "waiting", "running", "completed", "failed", "interrupted", "paused"]
RequestId = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$(?!\n)")]
ToolName = Literal[
    "list_files",
    "read_file",
    "write_file",
    "deliver_file",
    "query_files",
    "draw_chart",
    "describe_source",
    "query_source",
    "start_export",
    "send_message",
]

OWN_TOOLS: tuple[ToolName, ...] = get_args(ToolName)
WORKSPACE_TOOLS: tuple[ToolName, ...] = (
    "list_files",
    "read_file",
    "write_file",
    "deliver_file",
    "query_files",
    "draw_chart",
)
SOURCE_TOOLS: tuple[ToolName, ...] = ("describe_source", "query_source", "start_export")


class Attachment(Body, frozen=True):
    name: str
    mime_type: Annotated[str, Meta(max_length=255)]
    data: bytes

    def __post_init__(self) -> None:
        name = one_line(self.name, "attachment's name", limits.FILE_NAME_BYTES)
        if "/" in name or "\\" in name or name in (".", ".."):
            raise InvalidRequest(f"The attachment's name {name!r} is a path. Send the file's name alone.")
        if len(name.encode()) > limits.FILE_NAME_BYTES:
            raise InvalidRequest(f"The attachment's name is over {limits.FILE_NAME_BYTES} bytes. Use a shorter one.")


class Input(Wire, frozen=True):
    """What an Agent is asked, by whichever way it came."""

    message: str
    attachments: tuple[Attachment, ...] = ()

    def __post_init__(self) -> None:
        if not self.message.strip() and not self.attachments:
            raise InvalidRequest("The message is empty. Write something or attach a file.")
        if len(self.message.encode()) > limits.MESSAGE_BYTES:
            raise TooLarge(f"The message is over {size_text(limits.MESSAGE_BYTES)}. Attach the text as a file.")
        if len(self.attachments) > limits.ATTACHMENT_COUNT:
            raise TooLarge(f"A message can have {limits.ATTACHMENT_COUNT} attachments. Send the rest in another.")
        if sum(len(attachment.data) for attachment in self.attachments) > limits.ATTACHMENT_BYTES:
            most = size_text(limits.ATTACHMENT_BYTES)
            raise TooLarge(f"The attachments are over {most} together. Put larger files in the Team's workspace.")


class Chat(Body, frozen=True):
    message: str
    expected_selection: ExpectedSelection
    attachments: tuple[Attachment, ...] = ()
    files_only: bool = False
    request_id: RequestId | None = None


class NewRun(Body, frozen=True):
    message: str
    conversation_id: UUID | None = None
    files_only: bool = False
    request_id: RequestId | None = None
    wait: bool = True
    source_id: SourceName | None = None
    key: Key | None = None
    user_id: Key | None = None

    def __post_init__(self) -> None:
        if self.key and self.conversation_id:
            raise InvalidRequest("A key and a conversationId each name a conversation. Leave one of them out.")
        if self.files_only and self.source_id:
            raise InvalidRequest("A filesOnly run uses no source, so it cannot have a sourceId. Leave one of them out.")


class Scope(Wire, frozen=True):
    """All that a restricted run may use. An MCP tool is written `SERVER/TOOL`."""

    tools: tuple[str, ...]
    source_ids: tuple[str, ...] = ()

    @property
    def mcp_tools(self) -> dict[str, list[str]]:
        """The names of its MCP tools, by server."""
        found: dict[str, list[str]] = {}
        for server, tool in (name.split("/", 1) for name in self.tools if "/" in name):
            found.setdefault(server, []).append(tool)
        return found


FILES_ONLY = Scope(WORKSPACE_TOOLS)


class Usage(Wire, frozen=True):
    """Tokens, as the provider counted them. `input_tokens` includes the cached ones. An unknown cost is null."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = None


class RunReference(Wire, frozen=True):
    run_id: str
    conversation_id: str


class Exit(RunReference, frozen=True):
    """A run that is `paused` has asked for tool calls that wait for `approval_ids`."""

    kind: ExitKind
    reason: str | None
    final_text: str
    steps: int
    usage: Usage
    result_ids: list[str]
    approval_ids: list[str] = field(default_factory=list)


class Run(Wire, frozen=True):
    id: str
    agent_id: str
    conversation_id: str
    message: str
    origin: Origin
    scope: Scope | None
    status: RunStatus
    turn_index: int | None
    created_at: int


class RunList(Listing, frozen=True):
    runs: list[Run]


class RunReply(Wire, frozen=True):
    run: Run
    result: Exit | None


class RunTranscript(Wire, frozen=True):
    run: Run
    messages: list[Message]


class Turn(Wire, frozen=True):
    turn_index: int
    transcript: RunTranscript
    result: Exit | None


class TurnList(Listing, frozen=True):
    runs: list[Turn]
