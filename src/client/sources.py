"""The client's methods for an Agent's sources."""

import os

from ..wire.base import Deleted
from ..wire.sources import NewSource, Source, SourceList, SourceReply
from .agent_base import AgentBase
from .http import segment


class SourceMethods(AgentBase):
    async def add_source(
        self, name: str, *, path: str | os.PathLike[str] | None = None, url_env: str | None = None
    ) -> Source:
        """A SQLite file, or the name of the daemon's variable that holds a PostgreSQL URL."""
        where = None if path is None else os.path.abspath(os.path.expanduser(path))
        new = NewSource(name, "postgres" if path is None else "sqlite", where, url_env)
        return (await self._http.call(SourceReply, "POST", f"{self._path}/sources", new)).source

    async def sources(self, *, limit: int | None = None, offset: int | None = None) -> SourceList:
        return await self._http.call(SourceList, "GET", f"{self._path}/sources", limit=limit, offset=offset)

    async def remove_source(self, id_or_name: str) -> Deleted:
        return await self._http.call(Deleted, "DELETE", f"{self._path}/sources/{segment(id_or_name)}")
