"""The versions of instructions and notes that kept runs cite. A version is named after its first run."""

from collections import Counter
from typing import NamedTuple

from ..events.agent import AgentDeleted
from ..events.erasure import ConversationErasure
from ..events.note import NoteDeleted, NoteKind
from ..events.run import RunStarted, Told
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View, scalar

view = View(
    {
        "told_runs": """position INTEGER PRIMARY KEY, run_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            version TEXT NOT NULL, UNIQUE (version, position)""",
        "told_versions": """position INTEGER PRIMARY KEY, version TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            runs BIGINT NOT NULL, is_whole BOOLEAN NOT NULL, UNIQUE (agent_id, position)""",
        "told_texts": """text TEXT PRIMARY KEY, copy_of TEXT NOT NULL, note_id TEXT, kind TEXT,
            agent_id TEXT NOT NULL, version TEXT NOT NULL, place INTEGER NOT NULL,
            UNIQUE (version, place), UNIQUE (note_id, version)""",
    },
    indexes=("INDEX told_texts_by_original ON told_texts (copy_of)",),
    texts=("told_texts.text",),
)


class Copy(NamedTuple):
    """That of the instructions has no `note_id` and no `kind`."""

    text: str
    copy_of: str
    note_id: str | None
    kind: NoteKind | None


@view.on(RunStarted)
def _started(db: Db, event: RunStarted, stamp: Stamp) -> None:
    if isinstance(told := event.told, Told):
        copies = [Copy(one.text, one.copy_of, None, None) for one in filter(None, [told.instructions])]
        copies += [Copy(note.text, note.copy_of, note.note_id, note.kind) for note in told.notes]
        rows = [(*copy, event.agent_id, event.run_id, place) for place, copy in enumerate(copies)]
        db.executemany("INSERT INTO told_texts VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        db.execute("INSERT INTO told_versions VALUES (?, ?, ?, 0, 1)", (stamp.position, event.run_id, event.agent_id))
    if told:
        version = told if isinstance(told, str) else event.run_id
        db.execute("INSERT INTO told_runs VALUES (?, ?, ?, ?)", (stamp.position, event.run_id, event.agent_id, version))
        db.execute("UPDATE told_versions SET runs = runs + 1 WHERE version = ?", (version,))


@view.on(ConversationErasure)
def _erased(db: Db, event: ConversationErasure, stamp: Stamp) -> None:
    """A version goes with its last run. Count and rows must agree on that, so damage to one destroys nothing."""
    for version, erased in Counter(version_of(db, run_id) for run_id in event.run_ids).items():
        db.execute("UPDATE told_versions SET runs = runs - ? WHERE version = ?", (erased, version))
        left = scalar(db, "SELECT runs FROM told_versions WHERE version = ?", version)
        if left == 0 and scalar(db, "SELECT COUNT(*) FROM told_runs WHERE version = ?", version) == erased:
            db.execute("DELETE FROM told_texts WHERE version = ?", (version,))
            db.execute("DELETE FROM told_versions WHERE version = ?", (version,))
    db.executemany("DELETE FROM told_runs WHERE run_id = ?", [(run_id,) for run_id in event.run_ids])


@view.on(NoteDeleted)
def _note_deleted(db: Db, event: NoteDeleted, stamp: Stamp) -> None:
    with_it = "SELECT version FROM told_texts WHERE note_id = ?"
    db.execute(f"UPDATE told_versions SET is_whole = 0 WHERE version IN ({with_it})", (event.note_id,))
    db.execute("DELETE FROM told_texts WHERE note_id = ?", (event.note_id,))


view.delete_on(AgentDeleted, "agent_id", "told_runs", "told_versions", "told_texts")


def version_of(db: Db, run_id: str) -> str | None:
    found: str | None = scalar(db, "SELECT version FROM told_runs WHERE run_id = ?", run_id)
    return found


def newest_version(db: Db, agent_id: str) -> str | None:
    """Of those that have lost no note."""
    query = "SELECT version FROM told_versions WHERE agent_id = ? AND is_whole ORDER BY position DESC LIMIT 1"
    found: str | None = scalar(db, query, agent_id)
    return found


def copies(db: Db, version: str) -> list[Copy]:
    """In the order in which they were told, without the notes that were deleted since."""
    query = "SELECT text, copy_of, note_id, kind FROM told_texts WHERE version = ? ORDER BY place"
    return [Copy(*row) for row in db.execute(query, (version,))]
