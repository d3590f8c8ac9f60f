"""`turnlog note` and `turnlog review`."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from cyclopts import App, Parameter
from rich.table import Table

from ...formats.phrases import counted, short
from ...wire.errors import InvalidRequest, NotFound
from ...wire.limits import PAGE_MAX
from ...wire.notes import Candidate, CandidateList, NoteKind, NoteList, NoteReply
from ..arguments import FREE_TEXT, AgentName, Connected, Id, Json, Limit, Offset, Yes
from ..display.output import answer, page_footer, table
from ..exits import UsageError
from ..stdin import confirm, is_terminal, text_or_stdin
from .agent import ExpectedRevision

app = App(name="note")


@app.command
async def add(
    agent: AgentName,
    text: Annotated[str, FREE_TEXT, Parameter(help="The note, or - to read it from stdin.")],
    /,
    *,
    kind: Annotated[NoteKind, Parameter(help="What the note is.")] = "memory",
    json: Json = False,
    client: Connected,
) -> None:
    """Add a text that the Agent's model is given with every run."""
    note = await client.agent(agent).add_note(text_or_stdin(text), kind=kind)
    answer(NoteReply(note), json, f"Added {note.kind} note {short(note.id)}.")


@app.command(name="list")
async def list_notes(
    agent: AgentName, /, *, limit: Limit = None, offset: Offset = None, json: Json = False, client: Connected
) -> None:
    """List an Agent's notes, newest first."""
    page = await client.agent(agent).notes(limit=limit, offset=offset)
    rows = ((short(note.id), note.kind, str(note.revision), note.text) for note in page.notes)
    used = f"{page.used_bytes} of {page.budget_bytes} bytes used."
    answer(
        page, json, table(("Note", "Kind", "Revision", "Text"), rows, wrap=("Text",)), page_footer(page, "notes"), used
    )


@app.command
async def edit(
    agent: AgentName,
    id: Id,
    text: Annotated[str | None, FREE_TEXT, Parameter(help="The new text, or - to read it from stdin.")] = None,
    /,
    *,
    kind: Annotated[NoteKind | None, Parameter(help="The new kind.")] = None,
    expected_revision: ExpectedRevision = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Change a note's text or kind. The old text stays while a kept run cites it."""
    if text is None and kind is None:
        raise UsageError("Give a new text, --kind, or both.")
    its = client.agent(agent)
    note_id, text = await _full_id(its.notes, "note", id), text and text_or_stdin(text)
    note = await its.update_note(note_id, text=text, kind=kind, expected_revision=expected_revision)
    answer(NoteReply(note), json, f"Changed note {short(note.id)}.")


@app.command
async def rm(agent: AgentName, id: Id, /, *, yes: Yes = False, json: Json = False, client: Connected) -> None:
    """Delete a note, and erase every version of its text."""
    its = client.agent(agent)
    note_id = await _full_id(its.notes, "note", id)
    if not yes:
        confirm(await its.preview_delete_note(note_id))
    answer(await its.delete_note(note_id), json, f"Deleted note {short(note_id)}.")


@app.command
async def candidates(
    agent: AgentName, /, *, limit: Limit = None, offset: Offset = None, json: Json = False, client: Connected
) -> None:
    """List what reviews have proposed to remember, newest first."""
    page = await client.agent(agent).candidates(limit=limit, offset=offset)
    answer(page, json, _notes_table(page.candidates), page_footer(page, "candidates"))


@app.command
async def accept(agent: AgentName, id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Make a candidate a memory note."""
    its = client.agent(agent)
    note = await its.accept_candidate(await _full_id(its.candidates, "candidate", id))
    answer(NoteReply(note), json, f"Added memory note {short(note.id)}.")


@app.command
async def reject(agent: AgentName, id: Id, /, *, yes: Yes = False, json: Json = False, client: Connected) -> None:
    """Turn a candidate down, and erase its text."""
    its = client.agent(agent)
    candidate_id = await _full_id(its.candidates, "candidate", id)
    if not yes and is_terminal():  # like a denial, it is a decision that a script may make
        confirm(await its.preview_reject_candidate(candidate_id))
    answer(await its.reject_candidate(candidate_id), json, f"Rejected candidate {short(candidate_id)}.")


async def review(agent: AgentName, /, *, json: Json = False, client: Connected) -> None:
    """Have the model read unreviewed runs, and propose what to remember."""
    done = await client.agent(agent).review()
    read = f"Reviewed {counted(done.reviewed_runs, 'run')}." if done.reviewed_runs else "There is nothing to review."
    hint = f"Keep one with `turnlog note accept {agent} ID`." if done.candidates else None
    answer(done, json, read, _notes_table(done.candidates), hint)


def _notes_table(found: list[Candidate]) -> Table | None:
    return table(("Candidate", "Text"), ((short(one.id), one.text) for one in found), wrap=("Text",))


async def _full_id(listing: Callable[..., Awaitable[NoteList | CandidateList]], what: str, prefix: str) -> str:
    ids: list[str] = []
    while True:
        page = await listing(limit=PAGE_MAX, offset=len(ids))
        ids += [one.id for one in (page.notes if isinstance(page, NoteList) else page.candidates)]
        if page.offset + page.limit >= page.total:
            break
    found = {one for one in ids if prefix and one.startswith(prefix.lower())}
    if not found:
        raise NotFound(f"This Agent has no {what} whose id starts with {prefix!r}.")
    if len(found) > 1:
        raise InvalidRequest(f"More than one {what} has an id that starts with {prefix!r}. Give more of it.")
    return found.pop()
