"""What a purge or a clear takes, and what then still holds a copy. It reads files, so it runs outside the writer."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...events.catalog import topic_of
from ...events.result import ResultPublished, ResultReleased
from ...formats.phrases import counted, short
from ...projections import agents, conversations, lineage, notes, results
from ...storage import log
from ...storage.database import Db
from ...storage.home import Home
from ...wire.errors import NotFound
from ...wire.removals import Choice, Copies, Extra, Removal
from ...wire.results import Result
from ..background.lifecycle import schedules_into
from ..runs import uploads
from ..runs.uploads import Upload
from . import extent
from .extent import Extent
from .wording import lines, named, quoted, schedule, some


class Forecast(NamedTuple):
    """`uploads` and `result_ids` are those that go, because they were asked for."""

    removal: Removal
    left: Copies
    uploads: list[Upload]
    result_ids: list[str]


def chosen(*, uploads: bool, results: bool) -> list[Extra]:
    asked: dict[Extra, bool] = {"uploads": uploads, "results": results}
    return [name for name, is_asked in asked.items() if is_asked]


def of_purge(db: Db, home: Home, agent_id: str, conversation_ids: list[str], extras: Sequence[Extra]) -> Forecast:
    going = extent.of_purge(db, agent_id, conversation_ids)
    titles = [_titled(db, agent_id, one) for one in going.runs]
    question = f"Erase {named(titles, 'conversation', 'for good')}?" if titles[1:] else f"Erase {titles[0]} for good?"
    is_reviewed = any(lineage.was_reviewed(db, run_id) for run_id in going.run_ids)
    return _forecast(db, home, agent_id, question, going, extras, takes_candidates=is_reviewed)


def of_clear(db: Db, home: Home, agent_id: str, extras: Sequence[Extra]) -> Forecast:
    is_marked = conversations.count(db, agent_id, "pinned") or conversations.count(db, agent_id, "archived")
    also = ", also those that are pinned or archived," if is_marked else ""
    question = f"Erase the conversations of {agents.get(db, agent_id).profile.name}{also} for good?"
    return _forecast(db, home, agent_id, question, extent.of_clear(db, agent_id), extras, takes_candidates=True)


def _forecast(
    db: Db, home: Home, agent_id: str, question: str, going: Extent, extras: Sequence[Extra], *, takes_candidates: bool
) -> Forecast:
    files = uploads.find(db, home, agent_id, going.runs, set(going.run_ids))
    own, doubtful = [file for file in files if file.receipt], [file.path for file in files if not file.receipt]
    delivered = [result for run_id in going.run_ids for result in _results_of(db, run_id)]
    forks, learned = _relatives(db, agent_id, going.purged), _notes_from(db, agent_id, going.run_ids)
    optional: list[tuple[Extra, str, list[str]]] = [
        ("uploads", "upload", [file.path for file in own]),
        ("results", "result", [result.name for result in delivered]),
    ]
    goes = lines(
        f"{counted(len(going.purged), 'conversation')} and {counted(len(going.run_ids), 'run')}",
        some(len(notes.candidates_of(db, agent_id)) if takes_candidates else 0, "proposed note"),
        *(named(names, noun) for extra, noun, names in optional if extra in extras),
        named([schedule(db, plan) for plan in schedules_into(db, going.purged)], "schedule", "(disabled, not deleted)"),
    )
    stays = lines(
        some(len(going.kept), "conversation", "that open work needs, in part"),
        *(named(names, noun) for extra, noun, names in optional if extra not in extras),
        named(doubtful, "attached file", "that may have changed or be another's"),
        named(list(forks.values()), "conversation", "with a copy from a fork"),
        named(list(learned.values()), "note", "from a review"),
        "whatever the Agent wrote in the workspace, and earlier backups",
    )
    choices = tuple(
        Choice(extra, f"Also erase {some(len(names), noun)}, which other work may use?")
        for extra, noun, names in optional
        if names and extra not in extras
    )
    taken = own if "uploads" in extras else []
    result_ids = [result.id for result in delivered]
    left = Copies(
        uploads=tuple(file.path for file in files if not (taken and file.receipt)),
        results=() if "results" in extras else tuple(result_ids),
        forks=tuple(forks),
        notes=tuple(learned),
    )
    return Forecast(Removal(question, goes, stays, choices), left, taken, result_ids if "results" in extras else [])


def _results_of(db: Db, run_id: str) -> list[Result]:
    found = (results.get(db, result_id) for result_id in results.ids_of_run(db, run_id))
    return [result for result in found if result.deleted_at is None and _was_published_by(db, result.id, run_id)]


def _was_published_by(db: Db, result_id: str, run_id: str) -> bool:
    """Ask the log, because a view may be damaged and the bytes cannot be made again."""
    records = log.records(db, stream=ResultReleased(result_id).stream, topics=[topic_of(ResultPublished)])
    published: list[ResultPublished] = [log.DECODERS[one.topic](one.state).data for one in records]
    return any(event.run_id == run_id for event in published)


def _relatives(db: Db, agent_id: str, purged: set[str]) -> dict[str, str]:
    found = {}
    for relative_id in sorted({one for member in purged for one in lineage.family(db, member)} - purged):
        with suppress(NotFound):
            found[relative_id] = _titled(db, agent_id, relative_id)
    return found


def _notes_from(db: Db, agent_id: str, run_ids: list[str]) -> dict[str, str]:
    learned = {note_id for run_id in run_ids for note_id in lineage.notes_from(db, run_id)}
    return {note.id: quoted(db, note.text) for note in notes.of_agent(db, agent_id) if note.id in learned}


def _titled(db: Db, agent_id: str, conversation_id: str) -> str:
    return f"“{conversations.get(db, agent_id, conversation_id).title}” ({short(conversation_id)})"
