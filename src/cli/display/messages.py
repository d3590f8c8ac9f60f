"""How messages look, from a history or live from a run."""

import math
import sys
from collections.abc import AsyncIterator, Iterable

from ...client.home import Client
from ...formats.phrases import short
from ...wire import frames
from ...wire.conversations import Message
from ...wire.frames import Frame, RunEvent
from ...wire.limits import size_text
from ...wire.runs import Exit
from ..exits import ExitCode
from .held import print_held_calls, print_held_files
from .keyboard import keys_unseen
from .output import console, excerpt, note, print_json, say, warn, when, write
from .replies import print_reply, reply_printer
from .shell import command
from .wrapping import tell

_STYLES = {"user": "bold cyan", "assistant": "bold green", "tool": "dim", "system": "bold yellow"}


def print_messages(messages: Iterable[Message]) -> None:
    tool_output = None
    for message in messages:
        heading = (message.role, message.tool_name, "failed" if message.is_error else None)
        say()
        say(f"{' '.join(filter(None, heading))}  {when(message.at)}", _STYLES[message.role])
        if message.content:
            _print_content("tool" if message.content == tool_output else message.role, message.content)
        tool_output = message.content if message.role == "tool" else None
        for call in message.tool_calls or ():
            say(_call_text(call.name, call.arguments), "dim")
        if message.result:
            say(f"Result {short(message.result.result_id)}", "dim")


def _print_content(role: str, content: str) -> None:
    if role == "assistant":
        print_reply(content)
    elif role == "tool" or not sys.stdout.isatty():
        write(content.removesuffix("\n") + "\n")
    else:
        tell(content.replace("\r", "").removesuffix("\n"))


def exit_code(ended: Exit) -> ExitCode:
    """The exit code for a run's end. If the run failed or was interrupted, the reason is printed."""
    if ended.kind in ("completed", "paused"):
        return ExitCode.DONE
    verb = "failed" if ended.kind == "failed" else "was interrupted"
    reason = ended.reason or ""
    warn(reason if reason.startswith("The run was ") else f"The run {verb}. {reason}".strip(), "red")
    return ExitCode.FAILED


async def print_run(client: Client, stream: AsyncIterator[Frame], json: bool, *, with_holds: bool = True) -> ExitCode:
    """Replies and saved or held files go to stdout, and the tools' doings to stderr."""
    printer = _Printer()
    try:
        with keys_unseen():
            async for frame in stream:
                if json:
                    print_json(frame)
                elif isinstance(frame, frames.Progress):
                    printer.show(frame.event)
    finally:
        printer.reply.end()
    assert isinstance(frame, frames.Done)  # the client raises if a stream ends without it
    if with_holds and printer.deliveries > len(frame.exit.result_ids):  # a held file has no frame
        await print_held_files(client, frame.exit.run_id)
    if with_holds and not json:
        await print_held_calls(client, frame.exit.approval_ids)
    return exit_code(frame.exit)


class _Printer:
    def __init__(self) -> None:
        self.deliveries = 0
        self.reply = reply_printer()
        self._streamed = False
        self._tool_output: str | None = None

    def _add(self, text: str) -> None:
        # The model `none` answers with its tool's output, such as a file, which is not Markdown.
        if text and text == self._tool_output and not self._streamed and sys.stdout.isatty():
            write(text.removesuffix("\n") + "\n")
        else:
            self.reply.add(text)

    def show(self, event: RunEvent) -> None:
        if isinstance(event, frames.AssistantDelta):
            self._add(event.text)
            self._streamed |= bool(event.text)
            return
        if isinstance(event, frames.Retrying):
            wait = f" Trying again in {math.ceil(event.seconds)} s." if event.seconds else ""
            self.reply.interject(f"{event.reason}{wait}")
            return
        if isinstance(event, frames.AssistantMessage) and not self._streamed:  # a replay has no deltas
            self._add(event.text)
        self.reply.end()
        self._streamed = False
        self._tool_output = event.content if isinstance(event, frames.ToolReturned | frames.ToolFailed) else None
        match event:
            case frames.AssistantRestart():
                note("The reply starts again.", "yellow")
            case frames.ContextOmitted():
                warn(event.text, "dim")
            case frames.ToolCalled():
                note(_call_text(event.name, event.arguments))
            case frames.ToolReturned(name="deliver_file"):
                self.deliveries += 1
            case frames.ToolFailed(name="query_source" | "describe_source"):
                note(f"  {event.name} failed: {event.content}", "yellow")  # whole, since it may end in SQL to copy
            case frames.ToolFailed():
                warn(f"  {event.name} failed: {excerpt(event.content, 200)}")
            case frames.FileSaved(result):
                tell(f"Saved {result.name} ({size_text(result.byte_length)}) as result {short(result.id)}.", "green")
                note("  " + command("result", "download", short(result.id), "--output", f"./{result.name}"))


def _call_text(name: str, arguments: str) -> str:
    return excerpt(f"→ {name} {arguments}", min(78, console(sys.stderr).width))
