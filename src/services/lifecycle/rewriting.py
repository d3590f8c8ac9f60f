"""Replacing a transcript with one that has only the runs that a clear must keep."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from msgspec.structs import replace

from ...events.erasure import ConversationRewritten, Kept
from ...events.run import RunState
from ...projections import runs, spans, teams
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...storage.transcripts import pi
from ...storage.transcripts.new_transcript import StagedTranscript, staged_transcript
from ...wire.errors import ConversationUnavailable
from ...wire.lines import json_line
from ..conversations import history


class Rewrite(NamedTuple):
    """A finished copy of the runs `staying`, and where each now lies."""

    staying: list[RunState]
    moved: tuple[Kept, ...]
    transcript: StagedTranscript


def started(db: Db, run_ids: set[str]) -> list[RunState]:
    """Those of these runs that have a turn in their conversation, in its order."""
    found = (runs.get(db, run_id) for run_id in run_ids)
    return sorted((run for run in found if run.turn_index is not None), key=lambda run: run.turn_index or 0)


@contextmanager
def staged(db: Db, home: Home, agent_id: str, conversation_id: str, kept: set[str], now: int) -> Iterator[Rewrite]:
    header = pi.header_line(conversation_id, str(teams.workspace_of(db, home, agent_id)), now)
    with staged_transcript(home, header) as written:
        staying, leaf, moved = started(db, kept), None, []
        for run in staying:
            lines = []
            for entry in _entries(db, home, run):
                lines.append(json_line(replace(entry, parent_id=leaf)))
                leaf = entry.id
            written.add(b"".join(lines))
            moved.append(Kept(run.id, written.cut()))
        written.finish()
        yield Rewrite(staying, tuple(moved), written)


def adopt(tx: Transaction, agent_id: str, conversation_id: str, erased: tuple[str, ...], rewrite: Rewrite) -> None:
    rewrite.transcript.hand_over(tx, tx.home.transcript(agent_id, conversation_id))
    tx.emit([ConversationRewritten(conversation_id, agent_id, erased, rewrite.transcript.spans[0], rewrite.moved)])
    tx.remove(tx.home.torn_lines(agent_id, conversation_id))
    tx.home.known.of(conversation_id).own_end = 0


def _entries(db: Db, home: Home, run: RunState) -> list[pi.Entry]:
    """A run's entries, or none if they are damaged: that must not stand in the way of erasing the rest."""
    if run.span_start is not None:
        with suppress(ConversationUnavailable), history.unchecked(db, home, run.agent_id, run.conversation_id) as old:
            return old.entries(spans.starting_at(db, run.conversation_id, run.span_start))
    return []
