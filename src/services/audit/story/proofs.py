"""A result's story as an in-toto Statement: its facts and hashes, without any of its words."""

from collections.abc import Iterator

from ....events.run import RunSettled, RunStarted
from ....storage import chain, log
from ....storage.home import Home
from ....wire.checks import LogHead
from ....wire.errors import Damaged, IntegrityFailed
from ....wire.proofs import DELIVERY, STATEMENT, Act, Delivery, Digest, Named, ProvenRun, Statement, Subject
from ...maintenance.snapshot import snapshot
from ..reading import Facts
from ..sentences import Entry
from .results import ResultStory, result_story
from .stories import Explanation
from .turns import HoldStory, RunStory, payloads


def statement(home: Home, result_id: str) -> Statement:
    with snapshot(home) as db:  # which keeps an erasure from taking a transcript away meanwhile
        facts, head = Facts(db), LogHead(*log.head(db))
        story = _checked_story(facts, home, result_id)
        result, runs = story.result, [_run(facts, run) for run in (*story.led_by, story.run)]
    delivery = Delivery(
        result_id=result.id,
        team_id=result.team_id,
        agent=Named(result.agent_id, story.agent_name),
        conversation_id=result.session_id,
        run=runs[-1],
        led_by=runs[:-1],
        policy_revision=story.policy.revision,
        asked=runs[0].asked,
        approved=_approval(story.approval),
        created_at=result.created_at,
        released_at=result.released_at,
        deleted_at=result.deleted_at,
        log=head,
    )
    return Statement(STATEMENT, (Subject(result.name, Digest(result.sha256)),), DELIVERY, delivery)


def _checked_story(facts: Facts, home: Home, result_id: str) -> ResultStory:
    """All that the proof rests on is checked, and no more: the whole chain would take ever longer."""
    try:
        story = result_story(facts, home, result_id)
        for position in {*_sources(facts, story), log.head(facts.db)[0]}:
            chain.require_linked(facts.db, position)
        if altered := Explanation([story]).alterations():
            raise Damaged(f"{' '.join(altered)} Run `turnlog verify`.")
    except Damaged as error:
        raise IntegrityFailed(f"There is no proof of this result. {error}") from None
    return story


def _sources(facts: Facts, story: ResultStory) -> Iterator[int]:
    """The positions of its events, of those that cite its instructions, and of those that give it names."""
    streams = {f"agent:{story.result.agent_id}"}
    for event in story.events:
        yield event.position
        if event.actor.startswith(("agent:", "device:")):
            streams.add(event.actor.replace("device:", "token:"))
    for run in (*story.led_by, story.run):
        started = payloads(facts, f"run:{run.id}").get(RunStarted)
        if started and isinstance(started.data.told, str):
            streams.add(f"run:{started.data.told}")
    yield from (event.position for stream in streams for event in facts.stream(stream))


def _run(facts: Facts, run: RunStory) -> ProvenRun:
    settled, told = payloads(facts, f"run:{run.id}").get(RunSettled), run.told
    return ProvenRun(
        id=run.id,
        origin=run.origin,
        model=run.model,
        asked=_act(run.asked),
        approved=_approval(run.approval),
        instructions_hash=told.instructions.hash if told and told.instructions else None,
        note_hashes=[note.hash for note in told.notes] if told else [],
        transcript_hash=settled.data.span.sha256 if settled and settled.data.span else None,
    )


def _approval(hold: HoldStory | None) -> Act | None:
    decision = hold.decision if hold else None
    return _act(decision) if decision and decision.type == "approval.delivering" else None


def _act(event: Entry) -> Act:
    return Act(event.actor, event.who, event.at, event.position)
