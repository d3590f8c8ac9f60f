"""A run, and those that continue it, as one text with links to its files, or else as the reason why there is none."""

import re
from collections.abc import AsyncIterator
from contextlib import suppress

from ...events.run import RunState
from ...projections import approvals, completions, results, runs
from ...projections.completions import Mark
from ...services.completions import placing
from ...services.completions.question import Question
from ...wire import frames
from ...wire.errors import ConversationPaused, RunUnfinished, StorageUnavailable
from ...wire.runs import Exit
from ..service import Service
from .asking import ASK_AGAIN

RESTARTED = "[The reply broke off here, and starts again.]"
FILE_HELD = "[A file waits for approval.]"


class Answer:
    """With `live`, words are given as the model says them, and so before they are sure to stay."""

    def __init__(self, service: Service, question: Question, run: RunState, *, live: bool, tells_holds: bool) -> None:
        self.run = run
        self.exits: list[Exit] = []
        self._service, self._question, self._live, self._tells_holds = service, question, live, tells_holds
        self._given: list[str] = []
        self._streamed: list[str] = []  # of the message that is under way

    async def pieces(self) -> AsyncIterator[str]:
        run_id: str | None = self.run.id
        while run_id:
            async for fresh in (await self._service.runner.follow(run_id)).follow():
                if piece := "".join(map(self._words_of, fresh)):
                    yield piece
            run_id = self._next_run(self.exits[-1])
        if files := self._give("\n\n".join(self._file_lines()), opens=True):
            yield files
        if (last := self.exits[-1]).kind != "completed":
            await self._note(None)
            reason = "Its tool call was cancelled." if last.kind == "paused" else last.reason
            raise RunUnfinished(f"The Agent did not finish. {reason}", runId=last.run_id)
        await self._note(self._question.mark_with("".join(self._given)))

    def _words_of(self, frame: frames.Frame) -> str:
        match frame:
            case frames.Done(exit):
                self.exits.append(exit)
            case frames.Progress(frames.AssistantDelta(text)) if self._live and text:
                self._streamed.append(text)
                return self._give(text, opens=len(self._streamed) == 1)
            case frames.Progress(frames.AssistantRestart()) if self._streamed:
                self._streamed.clear()
                return self._give(RESTARTED, opens=True)
            case frames.Progress(frames.AssistantMessage(text)):
                streamed, self._streamed = "".join(self._streamed), []
                return self._give(text[len(streamed) :] if text.startswith(streamed) else "", opens=not streamed)
        return ""

    def _give(self, text: str, *, opens: bool) -> str:
        if text:
            self._given.append(text := f"\n\n{text}" if opens and self._given else text)
        return text

    def _next_run(self, exit: Exit) -> str | None:
        if exit.kind != "paused":
            return None
        db = self._service.store.db
        if runs.paused_in(db, self.run.agent_id, exit.conversation_id) == exit.run_id:
            raise ConversationPaused(f"A tool call waits for approval. {ASK_AGAIN}", runId=exit.run_id)
        return next((call.continued_run_id for call in approvals.calls_of(db, exit.run_id)), None)

    def _file_lines(self) -> list[str]:
        db, lines = self._service.store.db, []
        for exit in self.exits:
            for result in (results.get(db, result_id) for result_id in results.ids_of_run(db, exit.run_id)):
                if result.deleted_at is None:
                    name = re.sub(r"([\\`*_\[\]<>&~$])", r"\\\1", result.name)
                    lines.append(f"[{name}]({self._service.site}/api/results/{result.id}/download)")
            if self._tells_holds:
                lines += [FILE_HELD] * completions.files_held(db, exit.run_id)
        return lines

    async def _note(self, mark: Mark | None) -> None:
        """It commits before the client hears the end. Without it, the next request only starts a new conversation."""
        with suppress(StorageUnavailable):
            await self._service.store.write(self._question.sender.actor, placing.note_answer, self.run, mark)
