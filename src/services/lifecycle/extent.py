"""Which conversations and runs a purge or a clear erases. The forecast and the writer apply the same rules."""

from contextlib import suppress
from typing import NamedTuple

from ...events import agent
from ...projections import conversations, jobs, leases, runs, tokens, users
from ...storage.database import Db
from ...wire.base import EVERYTHING
from ...wire.errors import AgentBusy, ConversationInUse, InvalidRequest, NotFound
from ...wire.limits import PAGE_MAX
from ..conversations import keys
from .features import FEATURES


class Extent(NamedTuple):
    """By conversation: the `runs` that go, and those that are `kept` because open work needs them."""

    runs: dict[str, tuple[str, ...]]
    kept: dict[str, set[str]]

    @property
    def run_ids(self) -> list[str]:
        return [run_id for run_ids in self.runs.values() for run_id in run_ids]

    @property
    def purged(self) -> set[str]:
        """The conversations that go whole."""
        return self.runs.keys() - self.kept.keys()


def of_purge(db: Db, agent_id: str, conversation_ids: list[str]) -> Extent:
    if len(conversation_ids) > PAGE_MAX:
        raise InvalidRequest(f"Erase at most {PAGE_MAX} conversations at once.")
    in_use = needed(db, agent_id)
    for conversation_id in conversation_ids:
        title = conversations.get(db, agent_id, conversation_id).title
        agent.require_lease_free(runs.workload_at(db, agent_id, conversation_id))
        if conversation_id in in_use:
            raise ConversationInUse(
                f"A waiting message, a pending approval or a running export still needs “{title}”. "
                "Let that finish, or cancel it."
            )
    return Extent({one: tuple(runs.ids_in(db, agent_id, one)) for one in conversation_ids}, {})


def of_clear(db: Db, agent_id: str) -> Extent:
    agent.require_lease_free(runs.workload(db, agent_id))
    kept = needed(db, agent_id)
    going = {
        one.id: tuple(run_id for run_id in runs.ids_in(db, agent_id, one.id) if run_id not in kept.get(one.id, ()))
        for one in conversations.page(db, agent_id, EVERYTHING)
    }
    return Extent(going, kept)


def of_user(db: Db, user_id: str) -> tuple[str, dict[str, str]]:
    """An end user's hash, and their conversations, each with its Agent. Others' work is never in the way."""
    user = keys.user_hash(db, user_id)
    if not (users.is_known(db, user) or tokens.ids_limited_to(db, user=user)):
        raise NotFound("Nothing is kept for a user of this id. Ids are compared exactly, letter case too.")
    theirs = users.conversations_of(db, user)
    for conversation_id, agent_id in theirs.items():
        is_running = any(run.status == "running" for run in runs.open_in(db, agent_id, conversation_id))
        if is_running or conversation_id in leases.held(db, agent_id):
            raise AgentBusy(f"The user's conversation {conversation_id} is at work. Let that end, or cancel its run.")
    return user, theirs


def needed(db: Db, agent_id: str) -> dict[str, set[str]]:
    """The conversations that open work needs, each with the runs that it needs there."""
    found: dict[str, set[str]] = {}
    for feature in FEATURES:
        for conversation_id, run_id in feature.needs(db, agent_id):
            found.setdefault(conversation_id, set()).update(_with_its_asker(db, run_id) if run_id else ())
    return found


def _with_its_asker(db: Db, run_id: str) -> set[str]:
    """An export's follow-up answers the run that asked for the export, so it needs that one too.

    Each also needs the paused runs that it goes on from.
    """
    with suppress(NotFound):
        run = runs.get(db, run_id)
        return {one.id for last in (run, jobs.asker(db, run)) for one in runs.chain(db, last)}
    return set()
