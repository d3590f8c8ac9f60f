"""Compact, truncate and switching branches, from taking the lease to giving it back."""

from msgspec.structs import replace

from ...services.agents import agents
from ...services.conversations import branches, editing, history
from ...services.runs import leasing
from ...services.store import Store
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transcripts.pi import PiMessage
from ...wire.agents import Agent, Limits
from ...wire.base import MAX_INTEGER
from ...wire.branches import Branch, SwitchBranch
from ...wire.context import Compact, Compacted, Truncate, Truncated
from ...wire.errors import ModelFailed, NothingToCompact
from ..models.account import Account
from ..models.asking import ask, require_model, was_too_long
from ..text import cut_end, utf8_size
from ..turns import briefing
from ..turns.context import SUMMARY_LEAD, Context, as_text
from ..turns.runner import Runner
from .leasing import leased

# The model reads this many times the Agent's context at once.
SUMMARISED_CONTEXTS = 4
SMALLEST_PART_BYTES = 1000

SUMMARISE = (
    "Summarise the conversation that you are given, so that it can be carried on from your summary alone. "
    "Keep its goals, decisions, facts, file names and open questions. Answer with the summary only."
)


async def truncate(store: Store, actor: str, agent_id: str, asked: Truncate) -> Truncated:
    expected = asked.expected_selection.as_selection()
    await history.check_ahead(store, agent_id, expected.conversation_id)
    async with leased(store, actor, agent_id, leasing.take_for_edit, "truncate", expected) as conversation_id:
        before = await store.read_in_thread(editing.count_messages, store.home, agent_id, conversation_id)
        if before != asked.keep_count:
            drop = before - asked.keep_count
            leaf, summary_at = await store.read_in_thread(
                editing.cut_point, store.home, agent_id, conversation_id, drop
            )
            await store.write(actor, editing.truncate, agent_id, conversation_id, leaf, summary_at)
    return Truncated(before, asked.keep_count)


async def switch_branch(store: Store, actor: str, agent_id: str, asked: SwitchBranch) -> Branch:
    expected = asked.expected_selection.as_selection()
    await history.check_ahead(store, agent_id, expected.conversation_id)
    async with leased(store, actor, agent_id, leasing.take_for_edit, "switch", expected) as conversation_id:
        branch, leaf, summary_at = await store.read_in_thread(
            branches.find, store.home, agent_id, conversation_id, asked.branch_id
        )
        if not branch.current:
            await store.write(actor, editing.switch, agent_id, conversation_id, leaf, summary_at)
    return replace(branch, current=True)


async def compact(store: Store, runner: Runner, actor: str, agent_id: str, asked: Compact) -> Compacted:
    expected = asked.expected_selection.as_selection()
    await history.check_ahead(store, agent_id, expected.conversation_id)
    async with leased(store, actor, agent_id, leasing.take_for_edit, "compact", expected) as conversation_id:
        agent = require_model(store.read(agents.get, agent_id))
        earlier = await store.read_in_thread(_to_summarise, store.home, agent_id, conversation_id)
        if not earlier.runs:
            raise NothingToCompact("This conversation has no completed run that is not summarised already.")
        instructions = "\n\n".join(filter(None, (SUMMARISE, asked.custom_instructions)))
        account = Account(store, agent_id, "compact")
        summarising = _summarise(agent, account, instructions, as_text(earlier.messages))
        reply = await runner.errand(agent_id, conversation_id, summarising)
        before = await store.read_in_thread(editing.count_messages, store.home, agent_id, conversation_id)
        leaf = await store.read_in_thread(editing.last_entry_id, store.home, agent_id, conversation_id)
        await store.write(
            actor, editing.compact, agent_id, conversation_id, leaf, reply.text.strip(), reply.tokens.input
        )
    return Compacted(before, before + 1, reply.text.strip())


async def _summarise(agent: Agent, account: Account, instructions: str, text: str) -> PiMessage:
    """A long conversation is read in parts, each with the summary of those before it. An overflow halves them."""
    most, so_far = SUMMARISED_CONTEXTS * max(agent.limits.context_bytes, Limits().context_bytes), ""
    halved = False
    while True:
        part = cut_end(text[:most], most, mark="")
        try:
            reply = await ask(agent, account, instructions, so_far + part)
        except ModelFailed as error:
            if halved or not was_too_long(error):
                raise
            most, halved = max((utf8_size(part) + 1) // 2, SMALLEST_PART_BYTES), True
            continue
        if not (text := text[len(part) :]):
            return reply
        so_far = f"{SUMMARY_LEAD}{reply.text}\n\nIt goes on:\n\n"


def _to_summarise(db: Db, home: Home, agent_id: str, conversation_id: str) -> Context:
    everything = Limits(context_runs=MAX_INTEGER, context_messages=MAX_INTEGER, context_bytes=MAX_INTEGER)
    with history.opened(db, home, agent_id, conversation_id) as file:
        return briefing.context_of(db, conversation_id, file, everything)
