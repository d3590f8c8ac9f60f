"""Sending one chat message, for one-shot and interactive chat alike."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from ...client.agent import AgentClient
from ...client.home import Client
from ...formats.media import mime_type
from ...wire.errors import CommunicationPending, TooLarge, TurnlogError
from ...wire.frames import Frame, Started
from ...wire.limits import ATTACHMENT_BYTES, size_text
from ...wire.runs import Attachment
from ..ctrl_c import on_ctrl_c
from ..display.held import print_held_input
from ..display.messages import print_run
from ..exits import ExitCode, UsageError
from ..streams import STREAM, name_of, reading


def read_attachments(paths: list[Path] | None, message: str | None) -> list[Attachment]:
    if sum(path is STREAM for path in paths or ()) + (message == "-") > 1:
        raise UsageError("stdin can be read only once. Give - for the message or for one file.")
    return [read_attachment(path) for path in paths or ()]


def read_attachment(path: Path) -> Attachment:
    with reading(path) as file:
        data = file.read(ATTACHMENT_BYTES + 1)
    if len(data) > ATTACHMENT_BYTES:
        raise TooLarge(
            f"{name_of(path)} is over {size_text(ATTACHMENT_BYTES)}. Put larger files in the Team's workspace."
        )
    name = Path(name_of(path)).name.encode(errors="surrogateescape").decode(errors="replace")
    return Attachment(name, mime_type(name), data)


def calling_on_ctrl_c(callback: Callable[[], object]) -> AbstractContextManager[None]:
    loop = asyncio.get_running_loop()
    return on_ctrl_c(lambda *_: loop.call_soon_threadsafe(callback))


class ChatPrinter:
    """Prints a chat's run. Ctrl-C cancels the run, and a second one stops waiting for it to end."""

    def __init__(self, client: Client, agent: AgentClient, stream: AsyncIterator[Frame]) -> None:
        self.started: Started | None = None
        self.held_in: str | None = None  # the conversation in which the message waits for approval
        self._client, self._agent, self._stream = client, agent, stream
        self._accepted = asyncio.Event()
        self._cancelling: asyncio.Task[None] | None = None

    async def show(self, json: bool = False, *, with_holds: bool = True) -> ExitCode:
        task = asyncio.current_task()
        try:
            with calling_on_ctrl_c(lambda: self._interrupt(task)):
                return await print_run(self._client, self._frames(), json, with_holds=with_holds)
        except CommunicationPending as pending:
            self.held_in = pending.details["conversationId"]
            if with_holds:
                print_held_input(pending, json)
            return ExitCode.DONE
        finally:
            if self._cancelling:
                self._cancelling.cancel()

    async def _frames(self) -> AsyncIterator[Frame]:
        async for frame in self._stream:
            if isinstance(frame, Started):
                self.started = frame
                self._accepted.set()
            yield frame

    def _interrupt(self, showing: asyncio.Task[object] | None) -> None:
        if not self._cancelling:
            self._cancelling = asyncio.create_task(self._cancel())
        elif showing:
            showing.cancel()

    async def _cancel(self) -> None:
        await self._accepted.wait()  # until then, the Agent's run may be someone else's
        with suppress(TurnlogError):  # the stream tells how the run ended
            await self._agent.cancel(self.started.run_id if self.started else None)
