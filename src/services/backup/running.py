"""The lines of runs that have not ended. No event vouches for them yet, so the manifest does."""

import shutil
from collections.abc import Container, Iterator
from pathlib import Path

from ...events.base import Event
from ...events.catalog import topic_of
from ...events.run import RunSettled, RunState
from ...projections import runs
from ...storage import log
from ...storage.database import Db
from ...storage.home import Home
from ..conversations import history
from ..maintenance.snapshot import connected


def lines(db: Db, home: Home, skipped: Container[str]) -> Iterator[tuple[str, bytes]]:
    """Each run that the snapshot shows as running, as a member's name and the whole lines that it has written."""
    for run in _running(db):
        if home.relative(home.transcript(run.agent_id, run.conversation_id)) in skipped:
            continue
        with history.unchecked(db, home, run.agent_id, run.conversation_id) as transcript:
            written = transcript.beyond(transcript.committed)
        # The run may have ended since the snapshot, and what follows its lines is then another's.
        # The log is asked after the file is read: if the run had not ended by now, all of this is its own.
        if ended := _end_after(home, run, log.head(db)[0]):
            written = written[: ended.span.end - ended.span.start] if ended.span else b""
        if whole := written[: written.rfind(b"\n") + 1]:
            yield _member(run), whole


def put_back(db: Db, home: Home, unpacked: Path) -> None:
    """Leave each transcript as a crash would have, for the restore to recover in the same way."""
    for run in _running(db):
        source, transcript = unpacked / _member(run), home.transcript(run.agent_id, run.conversation_id)
        if source.is_file() and transcript.is_file():
            with source.open("rb") as written, transcript.open("ab") as file:
                shutil.copyfileobj(written, file)


def _running(db: Db) -> list[RunState]:
    return [run for run in runs.all_open(db) if run.status == "running"]


def _member(run: RunState) -> str:
    return f"running/{run.conversation_id}.jsonl"


def _end_after(home: Home, run: RunState, position: int) -> RunSettled | None:
    with connected(home) as live:
        for record in log.records(live, position, topics=[topic_of(RunSettled)]):
            event: Event = log.DECODERS[record.topic](record.state).data
            if isinstance(event, RunSettled) and event.run_id == run.id:
                return event
    return None
