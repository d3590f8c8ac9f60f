"""Recording an outside agent's turn under a key, and going back by some of its messages."""

import asyncio
import hashlib
from weakref import WeakValueDictionary

import msgspec

from ...events.conversation import valid_title
from ...events.usage import Charge, as_nano_usd
from ...projections import conversations
from ...services.conversations import keys
from ...services.conversations.conversations import keyed_or_new
from ...services.runs import recording
from ...services.runs.recording import UNKNOWN_MODEL, Branch, OutsideTurn
from ...services.store import Store
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...storage.transcripts.chat_messages import as_entries
from ...wire.recordings import DropMessages, NewRecording, Recorded, Recording
from ..detached import detached
from ..loading import load_in_thread
from ..models.pricing import priced
from .appending import append, under_lease

# The lease alone would be right. This keeps one key's requests in their order, and spares each a race for it.
_lines: WeakValueDictionary[tuple[str, str, str | None], asyncio.Lock] = WeakValueDictionary()


async def record(store: Store, actor: str, agent_id: str, new: NewRecording) -> Recorded:
    """It keeps its place in line if its caller goes, so that a retry comes after it and finds its run."""
    return await detached(_record(store, actor, agent_id, new))


async def _record(store: Store, actor: str, agent_id: str, new: NewRecording) -> Recorded:
    title = None if new.title is None else valid_title(new.title)
    async with _lines.setdefault((agent_id, new.key, new.user_id), asyncio.Lock()):
        turn = await load_in_thread(_as_turn, new, store.clock())

        def find(tx: Transaction) -> str:
            if not keys.find(tx.db, agent_id, new.key, new.user_id):
                recording.require_count(new.expected_count, 0)
            return keyed_or_new(tx, agent_id, new.key, new.user_id, title)

        if earlier := store.read(recording.earlier_run, agent_id, turn):
            return Recorded(store.read(conversations.get, agent_id, earlier.conversation_id), earlier.id)
        conversation, (run_id,) = await append(store, actor, agent_id, find, [turn], new.expected_count)
    return Recorded(conversation, run_id)


async def drop(store: Store, actor: str, agent_id: str, asked: DropMessages) -> Recording:
    def write(db: Db, conversation_id: str) -> Branch:
        count, expected = asked.count, asked.expected_count
        return recording.write_branch(db, store.home, agent_id, conversation_id, count, expected, store.clock())

    def commit(tx: Transaction, conversation_id: str, branch: Branch) -> Recording:
        tx.emit([branch.event] if branch.event else [])
        return Recording(conversations.get(tx.db, agent_id, conversation_id), branch.dropped, branch.kept)

    async with _lines.setdefault((agent_id, asked.key, asked.user_id), asyncio.Lock()):
        if found := store.read(keys.find, agent_id, asked.key, asked.user_id):
            return await under_lease(store, actor, agent_id, lambda _: found, write, commit)
    recording.require_count(asked.expected_count, 0)
    return Recording(None, [], 0)


def _as_turn(new: NewRecording, now: int) -> OutsideTurn:
    model, charges = new.model or UNKNOWN_MODEL, []
    if used := new.usage:
        counts = (used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens)
        charge = Charge(model, *counts, as_nano_usd(used.cost_usd))
        charges.append(priced(charge, now, "") if used.cost_usd is None else charge)
    # Stored, so no field of the request may be renamed. Defaults are left out, so one may be added.
    fingerprint = hashlib.sha256(msgspec.json.encode(new, order="sorted")).digest()
    return OutsideTurn(as_entries(new.messages, model, now), model, charges, new.request_id, fingerprint, new.user_id)
