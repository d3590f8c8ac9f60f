"""An event as one plain sentence, whose subject is the actor. Things have the names that they had then."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import asdict

from ...wire.base import SHORT_ID_CHARACTERS
from ...wire.events import LoggedEvent
from ...wire.limits import size_text
from .reading import UNREADABLE, Facts, is_intact, name_in


class Entry(LoggedEvent, frozen=True):
    """An event, and how it reads. `intact` is false if it does not match its hash."""

    who: str
    text: str
    intact: bool


# A placeholder is a field of the event or of its stream's first event, or one of `_PHRASES`.
_SENTENCES = {
    "team.created": "Created Team {teamId}{linked}.",
    "team.deleted": "Deleted Team {teamId} and its results.",
    "agent.created": "Created Agent {agent} in Team {teamId}, with model {profile[model]}.",
    "agent.updated": "Changed Agent {agent}: {settings}.",
    "agent.moved": "Moved Agent {agent} from Team {fromTeamId} to Team {teamId}.",
    "agent.deleted": "Deleted Agent {agent} and its conversations.",
    "policy.changed": "Set policy revision {revision} of Team {teamId}: {rules}.",
    "token.created": "Gave device {device} a {access} credential.",
    "token.revoked": "Revoked the credential of device {device}.",
    "selection.changed": "Selected {conversation} for {agent}.",
    "conversation.created": "Began {conversation} with {agent}.",
    "conversation.renamed": "Renamed “{formerly}” to {conversation}.",
    "conversation.pinned": "Pinned {conversation} to source {source}.",
    "conversation.compacted": "Summarised {conversation}.",
    "conversation.truncated": "Went back to an earlier message of {conversation}.",
    "conversation.purged": "Erased {conversation}.",
    "conversation.rewritten": "Erased all of {conversation} that no open work needs.",
    "conversations.cleared": "Cleared the history of {agent}: {deletedRuns} runs.",
    "source.added": "Let {agent} read the {kind} source {name}.",
    "source.removed": "Took source {name} from {agent}.",
    "lease.taken": "Took {agent}'s lease, to {purpose}.",
    "lease.released": "Gave {agent}'s lease back.",
    "trigger.set": "Set schedule {schedule} of {agent}.",
    "trigger.fired": "Fired schedule {schedule} of {agent}.",
    "trigger.deleted": "Deleted schedule {schedule} of {agent}.",
    "job.started": "Started exporting from {source} to {path}.",
    "job.ended": "Ended the export to {path}: {status}.",
    "note.added": "Gave {agent} a {kind} note.",
    "note.edited": "Changed a {kind} note of {agent}.",
    "note.deleted": "Erased a {kind} note of {agent}.",
    "review.completed": "Had {agent} review its recent runs.",
    "candidate.proposed": "Proposed a note for {agent}.",
    "candidate.accepted": "Accepted a proposed note for {agent}.",
    "candidate.rejected": "Turned down a proposed note for {agent}.",
    "run.uncertain": "Stopped the queue of {agent}: {run} may or may not have had its effect.",
    "run.reconciled": "Acknowledged {run}, so the queue of {agent} goes on.",
    "telegram.paired": "Paired Telegram chat {chatId} with {agent}.",
    "telegram.unpaired": "Unpaired Telegram chat {chatId} from {agent}.",
    "telegram.received": "Bound a Telegram message to {conversation}.",
    "send.requested": "Queued the {kind} for {destination}.",
    "send.started": "Began sending the {kind} to {destination}.",
    "send.ended": "{arrival} the {kind} to {destination}.",
    "home.restored": "Restored this home from a backup that ended at event {headPosition}.",
    "run.accepted": "Sent {agent} a message in {conversation}.",
    "run.queued": "Put the approved message in line for {agent}.",
    "run.started": "Started {run} of {agent} with model {model}.",
    "run.settled": "Ended {run}: {kind}, {effort}.",
    "result.published": "Captured {result}, {size}, in {conversation}.",
    "result.released": "Released {result}.",
    "result.deleted": "Deleted {result}.",
    "result.reclaimed": "Erased {result}, which was never released.",
    "approval.requested": "Awaited {approval} for {hold}, under policy revision {policyRevision}.",
    "approval.inspected": "Previewed {hold} while it was held.",
    "approval.delivering": "Approved {hold}, under policy revision {policyRevision}.",
    "approval.delivered": "Delivered {hold}.",
    "approval.delivery_failed": "Could not deliver {hold}.",
    "approval.denied": "Denied {hold}.",
    "approval.cancelled": "Cancelled the hold on {hold}.",
    "approval.expired": "Ended the hold on {hold}: nobody decided in time.",
    UNREADABLE: "This event cannot be read.",
}
_POSTURES = {"allow": "allowed", "approval_required": "need approval", None: "denied"}
_SETTINGS = {"setup": "instructions"}


def entry(facts: Facts, event: LoggedEvent) -> Entry:
    who, intact = facts.who(event.actor, event.position), is_intact(facts.db, event.position)
    return Entry(**asdict(event), who=who, text=sentence(facts, event), intact=intact)


def sentence(facts: Facts, event: LoggedEvent) -> str:
    words = _Words(facts, event)
    with suppress(LookupError, TypeError):  # a type without a sentence, or data of another shape
        return _SENTENCES[event.type].format_map(words)
    return _generic(words)


def rule(facts: Facts, source: str | None, target: str | None, posture: str | None, position: int) -> str:
    ends = (("files from" if target is None else "messages from", source), ("to" if source else "messages to", target))
    named = [f"{lead} {facts.name('agent', agent_id, position)}" for lead, agent_id in ends if agent_id]
    return " ".join([*named, _POSTURES[posture]])


class _Words(dict[str, Any]):
    def __init__(self, facts: Facts, event: LoggedEvent) -> None:
        super().__init__(facts.about(event))
        self.facts, self.event = facts, event

    def __missing__(self, key: str) -> str:
        return _PHRASES[key](self)

    def name(self, kind: str) -> str:
        return self.facts.name(kind, self[f"{kind}Id"], self.event.position)

    def short(self, kind: str) -> str:
        return str(self[f"{kind}Id"][:SHORT_ID_CHARACTERS])

    def earlier(self) -> list[LoggedEvent]:
        return [other for other in self.facts.stream(self.event.stream) if other.position < self.event.position]


def _generic(words: _Words) -> str:
    """The type's own words, then the things that the event names and its simple values."""
    parts = []
    for field, value in words.event.data.items():
        if value is None or not isinstance(value, str | int | float):
            continue
        if field.endswith("Id") and field[:-2] in _PHRASES and isinstance(value, str):
            parts.append(words[field[:-2]])
        else:
            opaque = isinstance(value, str) and len(value) >= 32 and not value.strip("0123456789abcdef-")
            parts.append(f"{field} {str(value)[:SHORT_ID_CHARACTERS] if opaque else value}")
    what = words.event.type.replace(".", " ").replace("_", " ").capitalize()
    return f"{what}: {', '.join(parts)}." if parts else f"{what}."


def _conversation(words: _Words) -> str:
    if not words["conversationId"]:
        return "no conversation"
    return f"“{words.name('conversation')}” ({words.short('conversation')})"


def _settings(words: _Words) -> str:
    old = [event.data["profile"] for event in words.earlier() if "profile" in event.data][-1]
    return ", ".join(
        f"{field} from {old[field]} to {value}" if field in ("name", "model") else f"new {_SETTINGS.get(field, field)}"
        for field, value in words["profile"].items()
        if value != old.get(field)
    )


def _rules(words: _Words) -> str:
    changed, position = words.facts.changed_edges(words.event), words.event.position
    rules = [rule(words.facts, *pair, posture, position) for pair, posture in changed.items()]
    if words["inspectHeld"] != any(event.data["inspectHeld"] for event in words.earlier()[-1:]):
        rules.append("held files can be previewed" if words["inspectHeld"] else "held files stay sealed")
    return "; ".join(rules) or "no change"


def _effort(words: _Words) -> str:
    steps, tokens = words["steps"], words["usage"]["inputTokens"] + words["usage"]["outputTokens"]
    return f"{steps} step{'' if steps == 1 else 's'}" + (f", {tokens:,} tokens" if tokens else "")


_PHRASES: dict[str, Callable[[_Words], str]] = {
    "agent": lambda words: words.name("agent"),
    "schedule": lambda words: words.short("trigger"),
    "destination": lambda words: f"Telegram chat {words['chatId']}" if words["chatId"] else "the notify URL",
    "arrival": lambda words: "Failed, or may have failed, to send" if words["error"] else "Sent",
    "source": lambda words: words.name("source"),
    "conversation": _conversation,
    "result": lambda words: f"{words.name('result')} ({words.short('result')})",
    "run": lambda words: f"run {words.short('run')}",
    "approval": lambda words: f"approval {words.short('approval')}",
    "device": lambda words: f"{words.name('token')} ({words.short('token')})",
    "hold": lambda words: words["result"] if words["resultId"] else f"the message to {words['agent']}",
    "access": lambda words: "read-only" if words["readOnly"] else "read-write",
    "linked": lambda words: f", linked to {words['link']}" if words["link"] else "",
    "size": lambda words: size_text(words["byteLength"]),
    "formerly": lambda words: [name for event in words.earlier() if (name := name_in(event))][-1],
    "settings": _settings,
    "rules": _rules,
    "effort": _effort,
}
