"""All that a run is given before it starts: its instructions, its context and its tools."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from ...projections import conversations, spans
from ...services.agents import agents, policies, sources, told
from ...services.approvals import denials
from ...services.completions import system
from ...services.conversations import history
from ...services.conversations.conversations import selected
from ...services.runs import pausing, workspaces
from ...storage import disk
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transcripts import pi
from ...storage.transcripts.transcript import Transcript
from ...storage.workspaces.workspace import Workspace
from ...wire.agents import Agent, Limits
from ...wire.context import ContextMessage, ContextSizes, RunContext
from ...wire.frames import ContextOmitted
from ...wire.runs import Scope
from ..text import utf8_size
from ..tools.files import FILE_TOOLS
from ..tools.messages import message_tools
from ..tools.sources import source_tools
from ..tools.tool import Tool
from . import context
from .context import OMISSION_NOTICE, Branch, Context
from .fitting import Exchange, bytes_of

ABOUT_FILES = (
    "You have a workspace of files. Files that the user attaches are saved there under uploads/. "
    "The user cannot see the workspace: to give them a file, write it and then {deliver}."
)


@dataclass(frozen=True)
class Briefing:
    conversation_id: str
    agent: Agent
    workspace: Workspace
    instructions: str
    context: Context
    tools: list[Tool]
    paused: Exchange  # for a run that continues a paused one: all of that, which no limit of the context cuts

    def as_run_context(self) -> RunContext:
        messages = [_as_context_message(message) for message in self.context.messages]
        sizes = ContextSizes(
            self.context.runs, len(messages), sum(m.bytes for m in messages), utf8_size(self.instructions)
        )
        names = [tool.name for tool in self.tools]
        return RunContext(
            self.conversation_id, self.instructions, messages, names, self.context.omitted, sizes, self.agent.limits
        )

    def omission(self) -> ContextOmitted | None:
        """What the person is told of the context."""
        if self.context.words_omitted:
            return ContextOmitted("Some earlier messages did not fit the Agent's context. Repeat what still matters.")
        if self.context.omitted:
            return ContextOmitted("Earlier tool calls and their output were shortened to fit the Agent's context.")
        return None


def prepare(
    db: Db,
    home: Home,
    agent_id: str,
    conversation_id: str,
    scope: Scope | None,
    file: Transcript,
    now: int,
    *,
    run_id: str | None = None,
    continues: bool = False,
) -> Briefing:
    agent = agents.ready_to_run(db, agent_id)
    cited = told.to_run(db, agent_id, run_id)
    backwards = history.backwards(db, conversation_id, file)
    paused = context.take_newest_exchange(backwards) if continues else []
    earlier = _context(db, conversation_id, file, agent.limits, backwards)
    allowed = [] if agent.command else sources.allowed(db, home, agent_id, conversation_id, scope)
    root = workspaces.root_of(db, home, agent_id, conversation_id)
    if user := conversations.user_hash(db, conversation_id):
        disk.make_folder(root)
    # A message would carry an end user's words into a conversation that is not theirs.
    recipients = [] if user else policies.recipients(db, agent_id)
    tools = [*FILE_TOOLS, *source_tools(allowed), *message_tools(recipients)]
    about_files = ABOUT_FILES.format(deliver="run `turnlog deliver PATH`" if agent.command else "call deliver_file")
    # Providers cache a prompt from its start, so what changes comes last: the date daily, and the notice once.
    lasting = (told.instructions_for_model(cited), about_files, told.notes_for_model(cited))
    changing = (
        _today(now),
        OMISSION_NOTICE if earlier.omitted else "",
        denials.for_model(db, agent_id, conversation_id),
        system.for_model(db, agent_id, conversation_id),
    )
    return Briefing(
        conversation_id,
        agent,
        Workspace(root),
        "\n\n".join(filter(None, (*lasting, *changing))),
        earlier,
        [tool for tool in tools if scope is None or tool.name in scope.tools],
        paused,
    )


def context_of(db: Db, conversation_id: str, file: Transcript, limits: Limits) -> Context:
    return _context(db, conversation_id, file, limits, history.backwards(db, conversation_id, file))


def _context(db: Db, conversation_id: str, file: Transcript, limits: Limits, backwards: Branch) -> Context:
    summary_at = conversations.summary_at(db, conversation_id)
    summary = None if summary_at is None else file.entries(spans.starting_at(db, conversation_id, summary_at))[0]
    return context.build(backwards, limits, summary, partial(pausing.never_ran, db))


def of_next_chat(db: Db, home: Home, agent_id: str, now: int) -> RunContext:
    conversation_id = selected(db, agent_id)
    with history.opened(db, home, agent_id, conversation_id) as file:
        return prepare(db, home, agent_id, conversation_id, None, file, now).as_run_context()


def _today(now: int) -> str:
    local = datetime.fromtimestamp(now / 1000).astimezone()
    offset = f"{local:%z}"
    return f"Today is {local:%A, %Y-%m-%d}. The time zone is {local:%Z} (UTC{offset[:3]}:{offset[3:5]})."


def _as_context_message(message: pi.PiMessage) -> ContextMessage:
    return ContextMessage(
        role=message.wire_role,
        content=message.text,
        bytes=bytes_of([message]),
        tool_calls=message.wire_calls,
        tool_call_id=message.tool_call_id,
        tool_name=message.tool_name,
    )
