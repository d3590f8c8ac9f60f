"""The story of what an id or a file's bytes lead to, and what in it was altered."""

from ....formats.phrases import short
from ....storage.home import Home
from ....wire.base import Wire
from ....wire.errors import NotFound
from ....wire.events import LoggedEvent
from ...maintenance.snapshot import snapshot
from .. import finding
from ..reading import Facts
from ..sentences import Entry, in_order
from .held_calls import ToolStory, tool_story
from .results import ResultStory, result_story
from .turns import RunStory, hold_of, payloads, run_story


class ConversationStory(Wire, frozen=True, tag="conversation", tag_field="kind"):
    id: str
    title: str
    agent_id: str
    agent_name: str
    runs: list[RunStory]
    events: list[Entry]


class Explanation(Wire, frozen=True):
    stories: list[ResultStory | ConversationStory | ToolStory]

    def alterations(self) -> list[str]:
        """What was found not to match its hash, as sentences."""
        found = []
        if events := {entry.position for story in self.stories for entry in story.events if not entry.intact}:
            found.append(f"The log was altered: the hash is wrong for {len(events)} of these events.")
        for story in self.stories:
            if isinstance(story, ResultStory) and story.intact is False:
                found.append(f"The stored bytes of result {short(story.result.id)} were altered.")
        runs = [run for story in self.stories for run in _runs_in(story)]
        found += [str(run.unavailable) for run in runs if run.transcript_damaged][:1]
        if any(run.told and run.told.is_damaged for run in runs):
            found.append("The stored instructions or notes of a run were altered or removed.")
        return found


def _runs_in(story: ResultStory | ConversationStory | ToolStory) -> list[RunStory]:
    if isinstance(story, ResultStory):
        return [*story.earlier.queried, *story.led_by, story.run]
    return story.runs if isinstance(story, ConversationStory) else [story.run, *filter(None, [story.continued])]


def of_id(home: Home, given: str) -> Explanation:
    """The story of a result, a conversation or a held call. An approval's or a run's id leads to its own."""
    with snapshot(home) as db:
        stream = finding.stream_by_id(db, given, "result", "conversation", "approval", "run")
        if stream is None:
            raise NotFound(
                f"No result or conversation has an id that starts with {given!r}. "
                "`turnlog audit log` shows ids, and --file PATH finds a result by a copy of its file."
            )
        facts = Facts(db)
        payloads(facts, stream)
        about = facts.stream(stream)[0].data
        if about.get("tool"):
            return Explanation([tool_story(facts, home, stream)])
        if about.get("resultId"):
            return Explanation([result_story(facts, home, about["resultId"])])
        return Explanation([_conversation_story(facts, home, about["conversationId"])])


def of_hash(home: Home, sha256: str) -> Explanation:
    """Of several results of one conversation, each lists only the earlier turns since the one before it."""
    with snapshot(home) as db:
        facts, found, last = Facts(db), Explanation([]), dict[str, LoggedEvent]()
        for event in finding.mentioning(db, sha256, "has bytes"):
            conversation_id = event.data["conversationId"]
            found.stories.append(result_story(facts, home, event.data["resultId"], last.get(conversation_id)))
            last[conversation_id] = event
    if not found.stories:
        raise NotFound(
            f"No result has this file's bytes (SHA-256 {sha256}). It was not delivered here, or has been changed "
            "since. To look for it by name, use `turnlog audit log --result NAME`."
        )
    return found


def _conversation_story(facts: Facts, home: Home, conversation_id: str) -> ConversationStory:
    payloads(facts, f"conversation:{conversation_id}")
    first = facts.stream(f"conversation:{conversation_id}")[0]
    agent_id = first.data["agentId"]
    events = finding.mentioning(facts.db, conversation_id, "in")
    runs = [event for event in events if event.type == "run.accepted"]
    openers = [first, *runs, *(event for event in events if event.type in ("result.published", "approval.requested"))]
    events += [event for opener in openers for event in facts.stream(opener.stream)]
    return ConversationStory(
        conversation_id,
        facts.name("conversation", conversation_id),
        agent_id,
        facts.name("agent", agent_id),
        [run_story(facts, home, run.data["runId"], hold_of(facts, facts.stream(run.stream))) for run in runs],
        in_order(facts, events + facts.later(f"agent:{agent_id}", "agent.deleted", first.position)),
    )
