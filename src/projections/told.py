"""The versions of instructions and notes that kept runs cite. A version is named after its first run."""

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
        "told_last": "agent_id TEXT PRIMARY KEY, version TEXT NOT NULL",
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
        db.execute("INSERT OR REPLACE INTO told_last VALUES (?, ?)", (event.agent_id, event.run_id))
    if told:
        version = told if isinstance(told, str) else event.run_id
        db.execute("INSERT INTO told_runs VALUES (?, ?, ?, ?)", (stamp.position, event.run_id, event.agent_id, version))


@view.on(ConversationErasure)
def _erased(db: Db, event: ConversationErasure, stamp: Stamp) -> None:
    """Only a version that one of these runs cited can go."""
    versions = {version_of(db, run_id) for run_id in event.run_ids}
    db.executemany("DELETE FROM told_runs WHERE run_id = ?", [(run_id,) for run_id in event.run_ids])
    for version in versions:
        if not scalar(db, "SELECT 1 FROM told_runs WHERE version = ?", version):
            db.execute("DELETE FROM told_texts WHERE version = ?", (version,))
            db.execute("DELETE FROM told_last WHERE agent_id = ? AND version = ?", (event.agent_id, version))


view.delete_on(NoteDeleted, "note_id", "told_texts")
view.delete_on(NoteDeleted, "agent_id", "told_last")
view.delete_on(AgentDeleted, "agent_id", "told_runs", "told_last", "told_texts")


def version_of(db: Db, run_id: str) -> str | None:
    found: str | None = scalar(db, "SELECT version FROM told_runs WHERE run_id = ?", run_id)
    return found


def newest_version(db: Db, agent_id: str) -> str | None:
    """The one that was made last, unless it is gone or may have lost a note."""
    query = "SELECT version FROM told_last WHERE agent_id = ?"
    found: str | None = scalar(db, query, agent_id)
    return found


def copies(db: Db, version: str) -> list[Copy]:
    """In the order in which they were told, without the notes that were deleted since."""
    query = "SELECT text, copy_of, note_id, kind FROM told_texts WHERE version = ? ORDER BY place"
    return [Copy(*row) for row in db.execute(query, (version,))]
