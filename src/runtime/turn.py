"""The run loop: record the input, then let the model reply and its tools answer until it is done."""

import asyncio
import logging
import sqlite3
from contextlib import suppress

from ..events.run import RunState
from ..projections import selections, teams
from ..services import agents, history, inputs
from ..services.inputs import Outcome
from ..services.runs import final_text
from ..services.store import Store
from ..storage import pi
from ..storage.appender import Appender
from ..storage.database import Db
from ..storage.pi import Block, PiMessage
from ..storage.workspace import Workspace, WorkspaceError
from ..wire import frames
from ..wire.errors import UNEXPECTED, TurnlogError
from ..wire.runs import ExitKind, Input
from . import context
from .feed import Feed, events_of
from .models.choice import model_for
from .models.model import ModelError, Prompt
from .tools.files import WORKSPACE_TOOLS
from .tools.tool import Call, answer

INSTRUCTIONS = (
    "You have a workspace of files. Files that the user attaches are saved there under uploads/. "
    "The user cannot see the workspace: to give them a file, write it and then call deliver_file."
)

FINISH_TOOL_SECONDS = 1.5

logger = logging.getLogger(__name__)


class Turn:
    """One started run. It holds the Agent's lease until the runner settles it."""

    def __init__(self, store: Store, run: RunState, feed: Feed, given: Input | None) -> None:
        self.run = run
        self.final_text = ""
        self._store, self._feed, self._given = store, feed, given
        self._tools = {tool.name: tool for tool in WORKSPACE_TOOLS if not run.scope or tool.name in run.scope.tools}
        self._appender: Appender | None = None
        self._leaf: str | None = None
        self._replies: list[PiMessage] = []
        self._streamed: list[str] = []
        self._stop_reason: str | None = None
        self._conversing: asyncio.Task[None] | None = None

    def stop(self, reason: str) -> None:
        if self._stop_reason is None:
            self._stop_reason = reason
            if self._conversing:
                self._conversing.cancel()

    async def play(self) -> Outcome:
        kind, reason = await self._attempt()
        with suppress(sqlite3.Error):
            self._announce_start()
        if self._appender is None:
            return Outcome(kind, reason)
        try:
            if self._streamed:
                # What the person has already read stays in the history.
                cut = [Block("text", "".join(self._streamed))]
                with suppress(OSError, TurnlogError):
                    self._record(pi.assistant(cut, self._agent.model, "error" if kind == "failed" else "aborted"))
            await asyncio.to_thread(self._appender.sync)
        except OSError as error:
            kind, reason = "failed", _disk_failed(error)
        finally:
            self._appender.close()
        return Outcome(kind, reason, len(self._replies), pi.usage_of(self._replies), self._appender.span)

    async def _attempt(self) -> tuple[ExitKind, str | None]:
        try:
            prompt, entry = await self._store.read_in_thread(self._open)
            self._announce_start()
            self._announce(entry)
            if self._stop_reason:
                return "interrupted", self._stop_reason
            self._conversing = asyncio.create_task(self._converse(prompt))
            await asyncio.wait_for(self._conversing, self._agent.limits.seconds)
        except asyncio.CancelledError:
            return "interrupted", self._stop_reason
        except TimeoutError:
            seconds = self._agent.limits.seconds
            return (
                "failed",
                f"The run timed out after {seconds} s. Check the model, or raise the Agent's limits.seconds.",
            )
        except (ModelError, TurnlogError, WorkspaceError) as error:
            return "failed", str(error)
        except OSError as error:
            return "failed", _disk_failed(error)
        except Exception:
            logger.exception("Run %s failed", self.run.id)
            return "failed", UNEXPECTED
        return "completed", None

    def _open(self, db: Db) -> tuple[Prompt, pi.Entry]:
        """Read the context and put the input on disk. This is never cancelled, so an accepted input is not lost."""
        home, ids = self._store.home, (self.run.agent_id, self.run.conversation_id)
        self._agent = agents.get(db, self.run.agent_id)
        self._workspace = Workspace(teams.of_agent(db, self.run.agent_id).workspace(home))
        given = self._given or inputs.stored_input(db, self.run)
        if given is None:
            raise ModelError("The waiting message is missing from the database. Send it again.")
        with history.opened(db, home, *ids, write=True) as transcript:
            self._leaf = next((entry.id for entry, _ in history.backwards(db, ids[1], transcript)), None)
            earlier = context.build(history.backwards(db, ids[1], transcript), self._agent.limits)
            self._appender = Appender(transcript, home.transcript(*ids), home.torn_lines(*ids))
        paths, unsaved = [], None
        for file in given.attachments:
            try:
                paths.append(f"[Attached: {self._workspace.upload(file.name, file.data)}]")
            except WorkspaceError as error:
                paths.append(f"[Not saved: {file.name}]")
                unsaved = WorkspaceError(f"The attachment {file.name} could not be saved. {error}")
        message = pi.user("\n\n".join(filter(None, (given.message, "\n".join(paths)))))
        entry = self._append(message)
        self._appender.sync()
        if unsaved:
            raise unsaved
        instructions = "\n\n".join(filter(None, (self._agent.instructions, INSTRUCTIONS)))
        return Prompt(instructions, earlier, given, list(self._tools.values()), [message]), entry

    async def _converse(self, prompt: Prompt) -> None:
        assert self._appender
        model, steps = await model_for(self._agent), self._agent.limits.steps
        for _ in range(steps):
            reply = await model.reply(prompt, self._stream)
            self._streamed.clear()
            self._replies.append(reply)
            prompt.own.append(self._record(reply))
            if not reply.calls:
                return
            await asyncio.to_thread(self._appender.sync)  # a call is on disk before it has any effect
            for asked in reply.calls:
                prompt.own.append(await self._use_tool(asked))
        raise ModelError(
            f"The run used all of its {steps} model steps. Ask for less, or raise the Agent's limits.steps."
        )

    async def _use_tool(self, asked: Block) -> PiMessage:
        call = Call(asked.id or "", self._store, self.run, self._workspace)
        answering = asyncio.create_task(answer(self._tools, call, asked))
        try:
            return self._record(await asyncio.shield(answering))
        except asyncio.CancelledError:
            # A write or a delivery cannot be taken back, so the history should say that it happened.
            with suppress(TimeoutError):
                self._record(await asyncio.wait_for(answering, FINISH_TOOL_SECONDS))
            raise

    def _announce_start(self) -> None:
        if self._feed.is_empty:
            selection = selections.get(self._store.db, self.run.agent_id)
            self._feed.add(frames.Started(self.run.id, self.run.conversation_id, selection))

    def _stream(self, text: str) -> None:
        self._streamed.append(text)
        self._feed.add(frames.Progress(frames.AssistantDelta(text)))

    def _record(self, message: PiMessage) -> PiMessage:
        self._announce(self._append(message))
        return message

    def _append(self, message: PiMessage) -> pi.Entry:
        assert self._appender
        entry = pi.message_entry(message, self._leaf, self._store.clock())
        self._appender.append(entry)
        self._leaf = entry.id
        return entry

    def _announce(self, entry: pi.Entry) -> None:
        if message := pi.shown(entry):
            self.final_text = final_text([message])
            for event in events_of(self._store.db, message):
                self._feed.add(frames.Progress(event))


def _disk_failed(error: OSError) -> str:
    return f"The transcript could not be written ({error.strerror}). Check the home's disk and free space."
