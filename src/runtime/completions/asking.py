"""Admitting a question. A history that has no conversation is staged first, outside the writer."""

import asyncio
from contextlib import suppress
from functools import partial
from uuid import uuid4

from ...events.run import RunState
from ...projections import teams
from ...services.completions import placing
from ...services.completions.question import Question
from ...services.runs.inputs import Submission
from ...services.store import Store
from ...storage.transcripts import pi
from ...storage.transcripts.new_transcript import staged_transcript
from ...wire.errors import CommunicationPending, ConversationPaused
from ..turns.runner import Runner

ASK_AGAIN = "Once that is decided, send the same request again for the answer."


async def ask(store: Store, runner: Runner, question: Question) -> RunState:
    try:
        return await _admit(store, runner, question)
    except CommunicationPending as held:
        raise CommunicationPending(f"The message waits for approval. {ASK_AGAIN}", **held.details) from None
    except ConversationPaused as paused:
        reason = "An earlier tool call in this conversation waits for approval, so the message was not taken."
        raise ConversationPaused(f"{reason} {ASK_AGAIN}", **paused.details) from None


async def _admit(store: Store, runner: Runner, question: Question) -> RunState:
    agent_id, sender = question.agent_id, question.sender

    async def submit(conversation_id: str | None, start: placing.Start | None) -> RunState:
        asked = Submission("run", question.input, None, conversation_id, key=sender.key, user_id=sender.user_id)
        run, _ = await runner.submit(sender.actor, agent_id, asked, partial(placing.admit, question, start))
        return run

    target = store.read(placing.continued, question)
    if target or not question.history:
        with suppress(placing.NeedsStart):
            return await submit(target, None)
    conversation_id, now = str(uuid4()), store.clock()
    header = pi.header_line(conversation_id, str(teams.workspace_of(store.db, store.home, agent_id)), now)
    with staged_transcript(store.home, header) as transcript:
        await asyncio.to_thread(placing.write_history, transcript, question, now)
        return await submit(None, placing.Start(conversation_id, transcript))
