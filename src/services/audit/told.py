"""The instructions and notes that a run was told, as far as they are kept."""

from typing import Literal

from ...events.note import NoteKind
from ...events.run import RunStarted, Told
from ...storage import log, texts
from ...storage.database import Db
from ...wire.base import Wire
from .reading import Facts, decoded

State = Literal["kept", "erased", "damaged"]


class TextStory(Wire, frozen=True):
    """`hash` is the id by which the log cites the text: the SHA-256 of a salt and its bytes."""

    hash: str
    state: State
    text: str | None


class NoteStory(TextStory, frozen=True):
    id: str
    kind: NoteKind


class ToldStory(Wire, frozen=True):
    instructions: TextStory | None
    notes: list[NoteStory]

    @property
    def is_damaged(self) -> bool:
        return any(part.state == "damaged" for part in (self.instructions, *self.notes) if part)


def told_story(facts: Facts, started: RunStarted) -> ToldStory | None:
    """None for a run that cites nothing: one that ran elsewhere, or in a home of format 1."""
    told = started.told
    if isinstance(told, str):
        events = [decoded(record) for record in log.records(facts.db, stream=f"run:{told}")]
        told = next((event.told for event in events if isinstance(event, RunStarted)), told)
    if not isinstance(told, Told):
        return None
    return ToldStory(
        TextStory(*_text(facts.db, told.instructions.text)) if told.instructions else None,
        [NoteStory(*_text(facts.db, note.text), note.note_id, note.kind) for note in told.notes],
    )


def _text(db: Db, text_id: str) -> tuple[str, State, str | None]:
    if (text := texts.get_str(db, text_id)) is not None:
        return text_id, "kept", text
    return text_id, "damaged" if texts.get_salted(db, text_id) else "erased", None
