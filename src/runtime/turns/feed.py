"""A run's frames: kept while it is open, so that any number of clients can follow it from its start."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress

from ...projections import results, selections
from ...services.runs import runs
from ...storage.database import Db
from ...storage.home import Home
from ...wire import frames
from ...wire.conversations import Message
from ...wire.errors import ConversationUnavailable, TurnlogError
from ...wire.frames import Frame, RunEvent
from ...wire.runs import Exit


class Feed:
    def __init__(self) -> None:
        self._frames: list[Frame] = []
        self._error: TurnlogError | None = None
        self._changed = asyncio.Event()

    @property
    def is_empty(self) -> bool:
        return not self._frames

    def add(self, frame: Frame) -> None:
        self._frames.append(frame)
        self._changed.set()
        self._changed = asyncio.Event()

    def abandon(self, error: TurnlogError) -> None:
        self._error = error
        self._changed.set()

    async def follow(self) -> AsyncIterator[list[Frame]]:
        """All frames, in the bunches in which they become available."""
        sent = 0
        while True:
            if fresh := self._frames[sent:]:
                sent += len(fresh)
                yield fresh
                if isinstance(fresh[-1], frames.Done):
                    return
            elif self._error:
                raise self._error
            else:
                await self._changed.wait()

    async def wait_for_first_frame(self) -> None:
        """Wait until the run's input is safe in its transcript, or the run has ended."""
        async for _ in self.follow():
            return

    async def exit(self) -> Exit:
        async for fresh in self.follow():
            last = fresh[-1]
        assert isinstance(last, frames.Done)
        return last.exit


def events_of(db: Db, message: Message) -> Iterator[RunEvent]:
    """What a stream says about one message, live or replayed."""
    if message.role == "user":
        yield frames.UserMessage(message.content)
    elif message.role == "assistant":
        if message.content or not message.tool_calls:
            yield frames.AssistantMessage(message.content)
        for call in message.tool_calls or ():
            yield frames.ToolCalled(call.id, call.name, call.arguments)
    else:
        kind = frames.ToolFailed if message.is_error else frames.ToolReturned
        yield kind(message.tool_call_id or "", message.tool_name or "", message.content)
        if message.result and (result := results.find(db, message.result.result_id)):
            yield frames.FileSaved(result)


def replay(db: Db, home: Home, run_id: str) -> list[frames.Frame]:
    """The frames of a run that has ended, without its deltas."""
    reply = runs.show(db, home, run_id)
    assert reply.result
    replayed: list[frames.Frame] = [
        frames.Started(run_id, reply.run.conversation_id, selections.get(db, reply.run.agent_id))
    ]
    with suppress(ConversationUnavailable):
        for message in runs.transcript(db, home, run_id).messages:
            replayed += map(frames.Progress, events_of(db, message))
    return [*replayed, frames.Done(reply.result)]
