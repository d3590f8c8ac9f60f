"""The client's methods for results."""

import hashlib
import os
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from ..host.new_file import new_file
from ..wire.base import Deleted
from ..wire.errors import IntegrityFailed
from ..wire.proofs import Proof, PublicKey
from ..wire.results import Quota, Result, ResultList, ResultReply, ResultSource
from .http import Http, segment


class ResultMethods:
    _http: Http

    async def results(
        self,
        *,
        team_id: str | None = None,
        agent_id: str | None = None,
        limit: int | None = None,
        offset: int | None = None,
    ) -> ResultList:
        filters = {"teamId": team_id, "agentId": agent_id}
        return await self._http.call(ResultList, "GET", "/api/results", limit=limit, offset=offset, **filters)

    async def result(self, result_id: str) -> Result:
        return (await self._http.call(ResultReply, "GET", f"/api/results/{segment(result_id)}")).result

    async def download_result(self, result_id: str) -> bytes:
        """A result's bytes, checked against its receipt."""
        return b"".join([chunk async for chunk in self._checked_chunks(await self.result(result_id))])

    async def save_result(
        self, result_id: str, path: str | os.PathLike[str], progress: Callable[[int, int], None] | None = None
    ) -> Result:
        """Download to a new file, which appears whole or not at all. `progress` gets the bytes done and the total."""
        result, target = await self.result(result_id), Path(path)
        with new_file(target) as file:
            async for chunk in self._checked_chunks(result):
                file.write(chunk)
                if progress:
                    progress(file.tell(), result.byte_length)
        return result

    async def preview_result(self, result_id: str) -> bytes:
        return await self._http.content("GET", f"/api/results/{segment(result_id)}/preview")

    async def result_source(self, result_id: str, *, lazy: bool = False) -> ResultSource:
        return await self._http.history(ResultSource, f"/api/results/{segment(result_id)}/source", lazy=lazy)

    async def result_proof(self, result_id: str) -> Proof:
        """A signed DSSE envelope. `msgspec.json.encode` gives the file that `turnlog proof verify` takes."""
        return await self._http.call(Proof, "GET", f"/api/results/{segment(result_id)}/proof")

    async def key(self) -> PublicKey:
        """The public key that checks the home's proofs."""
        return await self._http.call(PublicKey, "GET", "/api/key")

    async def quota(self) -> Quota:
        return await self._http.call(Quota, "GET", "/api/quota")

    async def delete_result(self, result_id: str) -> Deleted:
        return await self._http.call(Deleted, "DELETE", f"/api/results/{segment(result_id)}")

    async def _checked_chunks(self, result: Result) -> AsyncIterator[bytes]:
        digest = hashlib.sha256()
        async with self._http.stream("GET", f"/api/results/{segment(result.id)}/download") as response:
            async for chunk in response.aiter_bytes():
                digest.update(chunk)
                yield chunk
        if digest.hexdigest() != result.sha256:
            raise IntegrityFailed(f"The download of {result.name} does not match its receipt. Try again.")
