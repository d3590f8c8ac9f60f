"""The instructions and notes that a run is told. It cites copies of them, which outlast an edit.

The originals could not be kept instead: the instructions share their text with commands and addresses that hold keys.
"""

from typing import NamedTuple

from msgspec import UNSET, UnsetType

from ...events.note import NoteKind
from ...events.run import Told, ToldNote, ToldText
from ...projections import agents, notes, told
from ...storage import texts
from ...storage.database import Db
from ...wire.errors import IntegrityFailed
from . import setups

NOTES_LEAD = "Notes that your owner has approved:"


class Part(NamedTuple):
    """A note, or else the instructions. `original` is the id of the text that it was read from."""

    text: str
    original: str
    note_id: str | None = None
    kind: NoteKind | None = None


def cite(db: Db, agent_id: str) -> Told | str | UnsetType:
    """What a starting run cites: the newest version if nothing has changed, or else new copies."""
    try:
        parts = current(db, agent_id)
    except IntegrityFailed:
        return UNSET  # the run fails, and says why, when it reads them
    if (version := told.newest_version(db, agent_id)) and _kept(db, version) == parts:
        return version
    instructions, copies = None, []
    for part in parts:
        text = texts.put(db, part.text.encode())
        if part.note_id and part.kind:
            copies.append(ToldNote(text, part.original, part.note_id, part.kind))
        else:
            instructions = ToldText(text, part.original)
    return Told(instructions, tuple(copies))


def to_run(db: Db, agent_id: str, run_id: str | None) -> list[Part]:
    """What a started run cites, whatever was edited since. Without one, what the next run would."""
    version = run_id and told.version_of(db, run_id)
    return _kept(db, version) if version else current(db, agent_id)


def current(db: Db, agent_id: str) -> list[Part]:
    profile = agents.get(db, agent_id).profile
    instructions = setups.require_whole(db, profile).instructions
    return [*([Part(instructions, profile.setup)] if instructions and profile.setup else []), *notes_of(db, agent_id)]


def notes_of(db: Db, agent_id: str) -> list[Part]:
    """Oldest first, so that a new one leaves the start of the prompt as a provider has cached it."""
    parts = []
    for note in reversed(notes.of_agent(db, agent_id)):
        if (text := texts.get_str(db, note.text)) is None:
            raise IntegrityFailed(f"The text of note {note.id} is damaged. Edit or delete it, or restore a backup.")
        parts.append(Part(text, note.text, note.id, note.kind))
    return parts


def instructions_for_model(parts: list[Part]) -> str:
    return "".join(part.text for part in parts if not part.note_id)


def notes_for_model(parts: list[Part]) -> str:
    lines = [f"[{part.kind}] {part.text}" for part in parts if part.note_id]
    return "\n".join((NOTES_LEAD, *lines)) if lines else ""


def _kept(db: Db, version: str) -> list[Part]:
    found = told.copies(db, version)
    return [Part(texts.get_str(db, copy.text) or "", copy.copy_of, copy.note_id, copy.kind) for copy in found]
