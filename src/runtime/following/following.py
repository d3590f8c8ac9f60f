"""A task for each followed folder, for as long as the log says so."""

import asyncio

from msgspec.structs import replace

from ...events.agent import AgentDeleted
from ...events.follow import FollowEvent
from ...projections import agents, follows
from ...services.store import Store
from ...wire.follows import Follow
from ...wire.system import Problem
from .folder import Folder


class Following:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._folders: dict[str, Folder] = {}

    async def keep_up(self) -> None:
        running: dict[str, asyncio.Task[None]] = {}
        with self._store.watching((FollowEvent, AgentDeleted)) as changed:
            async with asyncio.TaskGroup() as tasks:
                while True:
                    changed.clear()
                    wanted = {follow.id: follow for follow in follows.active(self._store.db)}
                    for id in running.keys() - wanted.keys():
                        running.pop(id).cancel()
                        del self._folders[id]
                    for id in wanted.keys() - running.keys():
                        self._folders[id] = Folder(self._store, wanted[id])
                        running[id] = tasks.create_task(self._folders[id].keep_up())
                    await changed.wait()

    def of_agent(self, agent_id: str | None) -> list[Follow]:
        return [self.described(follow) for follow in follows.of_agent(self._store.db, agent_id)]

    def described(self, follow: Follow) -> Follow:
        if follow.state == "paused":
            return follow
        folder = self._folders.get(follow.id)
        return folder.described() if folder else replace(follow, state="catching_up")

    def problems(self) -> list[Problem]:
        """They name no file, since more than the owner may read them."""
        found = []
        for follow in self.of_agent(None):
            if trouble := _trouble(follow):
                name = agents.get(self._store.db, follow.agent_id).profile.name
                found.append(Problem("follow", follow.id, f"{name} follows {follow.path}. {trouble}"))
        return found


def _trouble(follow: Follow) -> str | None:
    if follow.state == "paused":
        return "That is paused since the restore. To go on, add the folder again with `turnlog follow add`."
    if follow.skipped and not follow.problem:
        return f"Files that could not be imported: {follow.skipped:,}. `turnlog follow list` says why."
    return follow.problem
