"""One started run: put its input on disk, let its model or program answer, and say how it ended."""

import asyncio
import logging
from contextlib import suppress

from ...events.base import SYSTEM
from ...events.run import RunState
from ...events.upload import UploadReceipt
from ...projections import selections
from ...services.conversations import history
from ...services.runs import inputs, uploads
from ...services.runs.settling import Outcome
from ...services.store import RETRY_SECONDS, Store
from ...storage.database import Db
from ...storage.transcripts import pi
from ...storage.transcripts.appender import Appender
from ...storage.transcripts.pi import Block
from ...storage.workspaces.workspace import WorkspaceError
from ...wire import frames
from ...wire.agents import answerer
from ...wire.errors import UNEXPECTED, StorageUnavailable, TurnlogError
from ...wire.runs import ExitKind, Input
from ..failure import RunFailed
from . import briefing, continuing, loop
from . import program as program
from .continuing import Opening
from .feed import Feed
from .recorder import Recorder

OPEN_TRIES = 20

logger = logging.getLogger(__name__)


class Turn:
    """A started run, which holds its conversation and one of the Agent's slots until the runner settles it."""

    def __init__(self, store: Store, run: RunState, feed: Feed, given: Input | None) -> None:
        self.run = run
        self._store, self._feed, self._given = store, feed, given
        self._recorder: Recorder | None = None
        self._uploads: list[UploadReceipt] = []
        self._stop_reason: str | None = None
        self._answering: asyncio.Task[None] | None = None

    @property
    def final_text(self) -> str:
        return self._recorder.final_text if self._recorder else ""

    def stop(self, reason: str) -> None:
        if self._stop_reason is None:
            self._stop_reason = reason
            if self._answering:
                self._answering.cancel()

    async def run_to_end(self) -> Outcome:
        kind, reason = await self._attempt()
        with suppress(Exception):  # the run has to end, whatever else fails
            self._announce_start()
        if (recorder := self._recorder) is None:
            return Outcome(kind, reason)
        try:
            if recorder.streamed:
                # What the person has already read stays in the history.
                cut, agent = [Block("text", "".join(recorder.streamed))], self._briefing.agent
                model = answerer(agent.model, agent.command)
                with suppress(OSError, TurnlogError, MemoryError):
                    recorder.record(pi.assistant(cut, model, "error" if kind == "failed" else "aborted"))
            await asyncio.to_thread(recorder.appender.sync)
        except OSError as error:
            kind, reason = "failed", _disk_failed(error)
        except Exception:
            logger.exception("Run %s could not be closed", self.run.id)
            kind, reason = "failed", UNEXPECTED
        finally:
            with suppress(OSError):
                recorder.appender.close()
        if kind == "paused" and self._stop_reason:
            kind, reason = "interrupted", self._stop_reason
        return Outcome(kind, reason, len(recorder.replies), span=recorder.appender.span, held=tuple(recorder.held))

    async def _attempt(self) -> tuple[ExitKind, str | None]:
        try:
            try:
                opening, entry = await self._open_patiently()
            finally:
                if self._uploads:
                    await self._store.write(SYSTEM, uploads.record, self.run, self._uploads)
            assert self._recorder
            self._announce_start()
            if entry:
                self._recorder.announce(entry)
            if omission := self._briefing.omission():
                self._feed.add(frames.Progress(omission))
            if self._stop_reason:
                return "interrupted", self._stop_reason
            converse = program.run_program if self._briefing.agent.command else loop.run_model
            self._answering = asyncio.create_task(converse(self._briefing, opening, self._recorder))
            await asyncio.wait_for(self._answering, self._briefing.agent.limits.seconds)
        except asyncio.CancelledError:
            return "interrupted", self._stop_reason
        except TimeoutError:
            seconds = self._briefing.agent.limits.seconds
            return "failed", f"The run timed out after {seconds} s. Check the Agent, or raise its limits.seconds."
        except (RunFailed, TurnlogError, WorkspaceError) as error:
            return "failed", str(error)
        except OSError as error:
            return "failed", _disk_failed(error)
        except (Exception, BaseExceptionGroup):
            logger.exception("Run %s failed", self.run.id)
            return "failed", UNEXPECTED
        if held := self._recorder.held:
            names = ", ".join(dict.fromkeys(call.name for call in held))
            return "paused", f"The run paused, because {names} needs approval. See `turnlog approval list`."
        return "completed", None

    async def _open_patiently(self) -> tuple[Opening, pi.Entry | None]:
        """A passing fault is tried again, as long as nothing has been written."""
        for _ in range(OPEN_TRIES - 1):
            try:
                return await self._store.read_in_thread(self._open)
            except StorageUnavailable:
                if self._recorder or self._stop_reason:
                    raise
            await asyncio.sleep(RETRY_SECONDS)
        return await self._store.read_in_thread(self._open)

    def _open(self, db: Db) -> tuple[Opening, pi.Entry | None]:
        """Read the context and put the input on disk. This is never cancelled, so an accepted input is not lost."""
        home, agent_id, conversation_id = self._store.home, self.run.agent_id, self.run.conversation_id
        given, continues = self._given or inputs.stored_input(db, self.run), bool(self.run.continues)
        if given is None and not continues:
            raise RunFailed("The waiting message is missing from the database. Send it again.")
        with history.opened(db, home, agent_id, conversation_id, write=True) as transcript:
            scope, now = self.run.scope, self._store.clock()
            self._briefing = briefing.prepare(
                db, home, agent_id, conversation_id, scope, transcript, now, run_id=self.run.id, continues=continues
            )
            leaf = history.leaf(db, conversation_id, transcript)
            path, torn_lines = home.transcript(agent_id, conversation_id), home.torn_lines(agent_id, conversation_id)
            appender = Appender(transcript, path, torn_lines)
            self._recorder = Recorder(self._store, self.run, self._feed, appender, leaf)
        if given is None:
            return continuing.opening_of(db, self.run, self._briefing), None
        return self._write_input(given, self._recorder)

    def _write_input(self, given: Input, recorder: Recorder) -> tuple[Opening, pi.Entry]:
        paths, unsaved = [], None
        for file in given.attachments:
            try:
                saved = self._briefing.workspace.upload(file.name, file.data)
                paths.append(uploads.mention(saved))
                self._uploads.append(uploads.receipt_for(self.run.id, saved, file.data))
            except WorkspaceError as error:
                paths.append(f"[Not saved: {file.name}]")
                unsaved = WorkspaceError(f"The attachment {file.name} could not be saved. {error}")
        entry = recorder.append(pi.user("\n\n".join(filter(None, (given.message, "\n".join(paths))))))
        recorder.appender.sync()
        if unsaved:
            raise unsaved
        assert entry.message
        return Opening(given, [entry.message]), entry

    def _announce_start(self) -> None:
        if self._feed.is_empty:
            selection = selections.get(self._store.db, self.run.agent_id)
            self._feed.add(frames.Started(self.run.id, self.run.conversation_id, selection))


def _disk_failed(error: OSError) -> str:
    return f"The transcript could not be written ({error.strerror}). Check the home's disk and free space."
