"""Where a run's messages go: to its transcript, and to whoever follows it."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from ...events.run import RunState
from ...services.runs.pausing import HeldCall
from ...services.runs.runs import final_text
from ...services.store import Store
from ...storage.transcripts import pi
from ...storage.transcripts.appender import Appender
from ...storage.transcripts.pi import Block, PiMessage
from ...storage.workspaces.workspace import Workspace
from ...wire import frames
from ..tools.tool import Tool, ToolUse, run_call
from .feed import Feed, events_of

FINISH_TOOL_SECONDS = 1.5


class Recorder:
    def __init__(self, store: Store, run: RunState, feed: Feed, appender: Appender, leaf: str | None) -> None:
        self.store, self.run, self.appender = store, run, appender
        self.replies: list[PiMessage] = []
        self.streamed: list[str] = []  # of the reply that is under way
        self.held: list[HeldCall] = []  # the calls of the last reply that wait for approval
        self.final_text = ""
        self._feed, self._leaf = feed, leaf
        self._to_repeat = ""  # the end of `streamed`, which a new try at the reply has not reached yet

    def stream(self, text: str) -> None:
        """Show more of the reply. What an earlier try has shown already is not shown again."""
        shown = self._to_repeat[: len(text)]
        if text.startswith(shown):
            text, self._to_repeat = text[len(shown) :], self._to_repeat[len(shown) :]
        else:
            text = self._take_back() + text
        if text:
            self.streamed.append(text)
            self._feed.add(frames.Progress(frames.AssistantDelta(text)))

    def retry(self, reason: str, seconds: float) -> None:
        self._to_repeat = "".join(self.streamed)
        self._feed.add(frames.Progress(frames.Retrying(reason, round(seconds, 3))))

    def _take_back(self) -> str:
        """Withdraw what an earlier try has shown, and give the part of it that this try has said too."""
        said = "".join(self.streamed).removesuffix(self._to_repeat)
        self.streamed.clear()
        self._to_repeat = ""
        self._feed.add(frames.Progress(frames.AssistantRestart()))
        return said

    def reply(self, message: PiMessage) -> PiMessage:
        """Record one step of the model or the program."""
        if self._to_repeat:
            self.stream(self._take_back())
        self.streamed.clear()
        self.replies.append(message)
        return self.record(message)

    def record(self, message: PiMessage) -> PiMessage:
        self.announce(self.append(message))
        return message

    async def use_tool(self, tools: Mapping[str, Tool], workspace: Workspace, asked: Block) -> PiMessage:
        await asyncio.to_thread(self.appender.sync)  # a call is on disk before it has any effect
        answering = asyncio.create_task(
            run_call(tools, ToolUse(asked.id or "", self.store, self.run, workspace), asked)
        )
        try:
            return self.record(await asyncio.shield(answering))
        except asyncio.CancelledError:
            # A write or a delivery cannot be taken back, so the history should say that it happened.
            with suppress(TimeoutError):
                self.record(await asyncio.wait_for(answering, FINISH_TOOL_SECONDS))
            raise

    def append(self, message: PiMessage) -> pi.Entry:
        """The half of `record` that may run in a thread."""
        entry = pi.message_entry(message, self._leaf, self.store.clock())
        self.appender.append(entry)
        self._leaf = entry.id
        return entry

    def announce(self, entry: pi.Entry) -> None:
        if message := pi.as_message(entry):
            self.final_text = final_text([message])
            for event in events_of(self.store.db, message):
                self._feed.add(frames.Progress(event))
