"""The instructions and notes that a run was told, as far as they are kept."""

from typing import Literal

from ....events.note import NoteKind
from ....events.run import RunStarted, Told
from ....storage import log, texts
from ....wire.base import Wire
from ..reading import Facts, decoded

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
        TextStory(*_text(facts, started, told.instructions.text)) if told.instructions else None,
        [NoteStory(*_text(facts, started, note.text, note.note_id), note.note_id, note.kind) for note in told.notes],
    )


def _text(facts: Facts, run: RunStarted, text_id: str, note_id: str | None = None) -> tuple[str, State, str | None]:
    if (text := texts.get_str(facts.db, text_id)) is not None:
        return text_id, "kept", text
    is_erased = not texts.get_salted(facts.db, text_id) and _has_erasure(facts, run, note_id)
    return text_id, "erased" if is_erased else "damaged", None


def _has_erasure(facts: Facts, run: RunStarted, note_id: str | None) -> bool:
    """Whether the log accounts for a text that is gone. Without that, removing one would pass for erasing it."""
    return bool(
        (note_id and facts.later(f"note:{note_id}", "note.deleted"))
        or facts.later(f"agent:{run.agent_id}", "agent.deleted")
        or any(
            event.type in ("conversation.purged", "conversation.rewritten") and run.run_id in event.data["runIds"]
            for event in facts.stream(f"conversation:{run.conversation_id}")
        )
    )
