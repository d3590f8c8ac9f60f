"""The client's methods for conversations."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import nullcontext, suppress
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO
from uuid import uuid4

from ..wire.conversations import (
    Clear,
    Cleared,
    Conversation,
    ConversationAndSelection,
    ConversationReply,
    Erase,
    ExportFormat,
    Head,
    History,
    Marked,
    Marks,
    Purged,
    Rename,
    SelectedMessages,
    Selection,
)
from ..wire.errors import ConversationUnavailable, NotFound, TooLarge
from ..wire.imports import STAMPS_AT_ONCE, Stamps, Unchanged, stamp_of
from ..wire.limits import IMPORT_BYTES, MIB, size_text
from .agent_base import AgentBase
from .http import without_none


class ConversationMethods(AgentBase):
    async def new_conversation(
        self,
        *,
        title: str | None = None,
        source_id: str | None = None,
        expected_selection: Selection | None = None,
        request_id: str | None = None,
    ) -> ConversationAndSelection:
        """Make a conversation and select it. To be able to repeat the call, give both of the last arguments."""
        expected = expected_selection or await self.selection()
        body = without_none(
            requestId=request_id or uuid4(), expectedSelection=expected, title=title, sourceId=source_id
        )
        return await self._http.call(ConversationAndSelection, "POST", f"{self._path}/conversations", body)

    async def conversation(
        self, conversation_id: str, *, limit: int | None = None, before: str | None = None, lazy: bool = False
    ) -> History:
        """A conversation with all its messages, or with the last `limit` before a message id.

        With `lazy`, `messages` can only be counted and looped over, and memory does not grow with them.
        """
        path = self._conversation_path(conversation_id)
        return await self._http.history(History, path, lazy=lazy, limit=limit, before=before)

    async def conversation_exists(self, conversation_id: str) -> bool:
        try:
            await self.conversation(conversation_id, limit=1)
        except NotFound:
            await self.selection()  # raises if it is the Agent that does not exist
            return False
        except ConversationUnavailable:
            pass
        return True

    async def rename_conversation(self, conversation_id: str, title: str, expected_title_revision: int) -> Conversation:
        path, change = self._conversation_path(conversation_id), Rename(title, expected_title_revision)
        return (await self._http.call(ConversationReply, "PATCH", path, change)).conversation

    async def mark_conversations(
        self, conversation_ids: list[str], *, pinned: bool | None = None, archived: bool | None = None
    ) -> list[Conversation]:
        """Pin or archive conversations, or undo that with False."""
        marks = Marks(conversation_ids, pinned, archived)
        return (await self._http.call(Marked, "PATCH", f"{self._path}/conversations", marks)).conversations

    async def head(self) -> Head:
        return await self._http.call(Head, "GET", f"{self._path}/sessions/head")

    async def selected_messages(self, *, lazy: bool = False) -> SelectedMessages:
        return await self._http.history(SelectedMessages, f"{self._path}/sessions/messages", lazy=lazy)

    async def select_conversation(
        self, conversation_id: str, *, expected_selection: Selection | None = None
    ) -> ConversationAndSelection:
        body = {"expectedSelection": expected_selection or await self.selection()}
        return await self._http.call(
            ConversationAndSelection, "POST", f"{self._conversation_path(conversation_id)}/select", body
        )

    async def fork_conversation(
        self,
        conversation_id: str,
        *,
        message_id: str | None = None,
        title: str | None = None,
        expected_selection: Selection | None = None,
        request_id: str | None = None,
    ) -> ConversationAndSelection:
        """Copy a conversation up to and including a message, or whole, and select the copy."""
        seen = expected_selection or await self.selection()
        body = {"requestId": request_id or uuid4(), "expectedSelection": seen, "messageId": message_id, "title": title}
        return await self._http.call(
            ConversationAndSelection, "POST", f"{self._conversation_path(conversation_id)}/fork", body
        )

    async def purge_conversation(self, conversation_id: str, *, uploads: bool = False, results: bool = False) -> Purged:
        """Erase a conversation, and its uploads and results if asked. The reply lists what still holds a copy."""
        path = self._conversation_path(conversation_id)
        return await self._http.call(Purged, "DELETE", path, uploads=uploads, results=results)

    async def purge_conversations(
        self, conversation_ids: list[str], *, uploads: bool = False, results: bool = False
    ) -> Purged:
        """Erase up to 100 conversations: all of them, or none."""
        asked = Erase(conversation_ids, uploads, results)
        return await self._http.call(Purged, "POST", f"{self._path}/conversations/erase", asked)

    async def clear_history(self, *, uploads: bool = False, results: bool = False) -> Cleared:
        """Erase all history that no open work needs. The reply lists what still holds a copy."""
        asked = Clear(confirm=True, uploads=uploads, results=results)
        return await self._http.call(Cleared, "POST", f"{self._path}/conversations/clear", asked)

    async def clear_conversations(self) -> int:
        """A plain `clear_history`, which returns the number of runs erased."""
        return (await self.clear_history()).deleted_runs

    async def import_conversation(
        self, path: str | os.PathLike[str] | BinaryIO, *, again: bool = False
    ) -> Conversation:
        """Bring in a session file of Claude Code, Codex or Pi, by its path or open, or what is new in it.

        If its conversation was erased, it raises `NothingToImport`, unless `again` brings it back.
        """
        with Path(path).open("rb") if isinstance(path, str | os.PathLike) else nullcontext(path) as file:
            name, status = os.fsencode(str(file.name)).decode(errors="replace"), os.fstat(file.fileno())
            if status.st_size > IMPORT_BYTES:
                raise TooLarge(f"{name} is over {size_text(IMPORT_BYTES)}, the limit for a session file.")
            stamp = stamp_of(path, status) if isinstance(path, str | os.PathLike) and S_ISREG(status.st_mode) else None
            route, body = f"{self._path}/conversations/import", _chunks(file)
            reply = await self._http.call(
                ConversationReply, "POST", route, body, name=name, stamp=stamp, again=again or None
            )
        return reply.conversation

    async def unchanged_imports(self, paths: Iterable[Path]) -> dict[Path, Conversation | None]:
        """Those files that are as they were when last imported, each with its conversation. None of them is read."""
        stamps, found = {}, {}
        for path in paths:
            with suppress(OSError):  # importing it tells why
                stamps[path] = stamp_of(path, path.stat())
        asking, route = iter(stamps.values()), f"{self._path}/conversations/import/unchanged"
        while some := list(islice(asking, STAMPS_AT_ONCE)):
            found.update((await self._http.call(Unchanged, "POST", route, Stamps(some))).conversations)
        return {path: found[stamp] for path, stamp in stamps.items() if stamp in found}

    async def export_conversation(self, conversation_id: str, format: ExportFormat = "pi") -> AsyncIterator[bytes]:
        async with self._http.stream(
            "GET", f"{self._conversation_path(conversation_id)}/export", format=format
        ) as response:
            async for chunk in response.aiter_bytes():
                yield chunk


async def _chunks(file: BinaryIO) -> AsyncIterator[bytes]:
    while chunk := file.read(MIB):
        yield chunk
