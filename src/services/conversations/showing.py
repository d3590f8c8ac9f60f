"""Choosing how a history is read: from memory, on the event loop, in a thread, or through a temporary file."""

from collections.abc import Callable
from typing import IO, Any

from ...wire.conversations import History
from ..store import Store
from . import history, whole
from .recent import RecentHistories


async def show(
    store: Store,
    recent: RecentHistories,
    agent_id: str,
    conversation_id: str,
    limit: int | None,
    before: str | None,
    for_user: Callable[[Any], Any] | None,
) -> History | IO[bytes]:
    """A long and whole history comes as JSON, which `for_user` has cut down already if an end user asks."""
    asked, is_user = (store.home, agent_id, conversation_id), for_user is not None
    if history.is_short(store.db, conversation_id):
        if is_user or limit or before is not None:
            return store.read(history.show, *asked, limit, before, words_only=is_user)
        return store.read(recent.show, agent_id, conversation_id)
    if limit:
        return await store.read_in_thread(history.show, *asked, limit, before, words_only=is_user)
    return await store.read_in_thread(whole.show, *asked, before, for_user or (lambda all_of_it: all_of_it))
