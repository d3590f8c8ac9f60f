"""`turnlog chat`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..arguments import FREE_TEXT, PRESENT_SELECTION, AgentName, Connected, ExpectedFlags, FilesOnly, Json, RequestId
from ..chatting.sending import ChatPrinter, read_attachments
from ..exits import ExitCode, UsageError
from ..stdin import is_terminal, text_or_stdin
from ..streams import FILE_OR_STREAM


async def chat(
    agent: AgentName,
    message: Annotated[str | None, FREE_TEXT, Parameter(help="- reads it from stdin. Omit it for a prompt.")] = None,
    /,
    *,
    attach: Annotated[
        list[Path] | None,
        FILE_OR_STREAM,
        Parameter(help="A file to send, or - for stdin. Repeat it for more.", metavar="FILE"),
    ] = None,
    files_only: FilesOnly = False,
    request_id: RequestId = None,
    expected: ExpectedFlags = PRESENT_SELECTION,
    json: Json = False,
    client: Connected,
) -> ExitCode | None:
    """Talk to an Agent in its selected conversation."""
    target, files = client.agent(agent), read_attachments(attach, message)
    if message is not None:
        if request_id and expected == PRESENT_SELECTION:
            raise UsageError("A repeat must be the same request, so --request-id needs both --expected-* options.")
        text, seen = text_or_stdin(message), await expected.selection(client, agent)
        stream = target.chat(
            text, expected_selection=seen, attachments=files, files_only=files_only, request_id=request_id
        )
        return await ChatPrinter(client, target, stream).show(json)
    if json or request_id or expected != PRESENT_SELECTION:
        raise UsageError("--json, --request-id and --expected-* need a MESSAGE.")
    if not (is_terminal() and sys.stdout.isatty()):
        raise UsageError("Interactive chat needs a terminal. Give a MESSAGE, or - to read one from stdin.")
    from ..chatting.interactive import InteractiveChat  # prompt_toolkit is slow to import

    await InteractiveChat(client, target, files, files_only).run()
    return None
