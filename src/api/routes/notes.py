from litestar import delete, get, patch, post
from litestar.params import JSONBody

from ...runtime.errands.review import review
from ...services.agents import notes
from ...wire.base import Deleted, Page
from ...wire.limits import PAGE_DEFAULT
from ...wire.notes import CandidateList, NewNote, NoteChanges, NoteList, NoteReply, Reviewed
from ..access import READ, WRITE
from ..bounds import FOR_AGENTS
from ..request import AGENT, AgentName, ApiRequest, Id, Limit, Offset

NOTE = AGENT + "/notes/{id:str}"
CANDIDATE = AGENT + "/candidates/{id:str}"


@post(f"{AGENT}/notes", opt=WRITE | FOR_AGENTS)
async def add_note(request: ApiRequest, agent: AgentName, data: JSONBody[NewNote]) -> NoteReply:
    """Add a text that the Agent's model is given with every run."""
    return NoteReply(await request.store.write(request.actor, notes.add, request.agent_id(agent), data))


@get(f"{AGENT}/notes", opt=READ | FOR_AGENTS)
async def list_notes(
    request: ApiRequest, agent: AgentName, limit: Limit = PAGE_DEFAULT, offset: Offset = 0
) -> NoteList:
    """An Agent's notes, newest first, and how much of its budget they use."""
    return request.store.read(notes.page, request.agent_id(agent), Page(limit, offset))


@patch(NOTE, opt=WRITE | FOR_AGENTS)
async def update_note(request: ApiRequest, agent: AgentName, id: Id, data: JSONBody[NoteChanges]) -> NoteReply:
    """Change a note's kind or text. The old text stays while a kept run cites it."""
    return NoteReply(await request.store.erase(request.actor, notes.edit, request.agent_id(agent), id, data))


@delete(NOTE, opt=WRITE | FOR_AGENTS, status_code=200)
async def delete_note(request: ApiRequest, agent: AgentName, id: Id) -> Deleted:
    """Delete a note, and erase every version of its text."""
    await request.store.erase(request.actor, notes.delete, request.agent_id(agent), id)
    return Deleted()


@post(f"{AGENT}/review", opt=WRITE | FOR_AGENTS, status_code=200)
async def review_runs(request: ApiRequest, agent: AgentName) -> Reviewed:
    """Have the model read the oldest unreviewed runs, and propose what to remember."""
    return await review(request.store, request.runner, request.actor, request.agent_id(agent))


@get(f"{AGENT}/candidates", opt=READ | FOR_AGENTS)
async def list_candidates(
    request: ApiRequest, agent: AgentName, limit: Limit = PAGE_DEFAULT, offset: Offset = 0
) -> CandidateList:
    """What reviews have proposed and nobody has decided on, newest first."""
    return request.store.read(notes.candidates, request.agent_id(agent), Page(limit, offset))


@post(f"{CANDIDATE}/accept", opt=WRITE | FOR_AGENTS, status_code=200)
async def accept_candidate(request: ApiRequest, agent: AgentName, id: Id) -> NoteReply:
    """Make a candidate a memory note."""
    return NoteReply(await request.store.write(request.actor, notes.accept, request.agent_id(agent), id))


@delete(CANDIDATE, opt=WRITE | FOR_AGENTS, status_code=200)
async def reject_candidate(request: ApiRequest, agent: AgentName, id: Id) -> Deleted:
    """Turn a candidate down, and erase its text."""
    await request.store.erase(request.actor, notes.reject, request.agent_id(agent), id)
    return Deleted()
