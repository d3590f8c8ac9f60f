"""Checking a whole home against its log."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ...projections import conversations, leases, projector, runs, spans
from ...storage import chain, file_steps, log
from ...storage.database import Db, transaction
from ...storage.home import Home
from ...wire.checks import Damage, LogHead, Report
from ...wire.errors import ConversationUnavailable, Damaged
from ...wire.proofs import Checkpoint
from ..conversations import history
from ..progress import EVENTS_AT_ONCE, Progress, quietly, reporting
from ..signing import checkpoints
from . import contents
from .contents import RESTORE
from .snapshot import connected, replay, snapshot

REBUILD = "Run `turnlog rebuild`."
SHOWN_PER_KIND = 20


def verify(home: Home, expect: Checkpoint | str | None = None, progress: Progress = quietly) -> Report:
    """The log must still hold `expect`: a genuine checkpoint, or the hash of an event, or the start of one."""
    with snapshot(home) as db:
        broken = chain_damage(db, progress)
        damage, stored_views = [*broken, *_structure(db), *_expected(db, expect)], projector.are_current(db)
        if not broken:
            replay(db, progress)
            damage += _views(db)
        if stored_views or not broken:
            damage += [found for _, found in content_damage(db, home, progress)]
            damage += _strays(db, home)
        return Report(not damage, LogHead(*log.head(db)), damage)


def chain_damage(db: Db, progress: Progress = quietly) -> list[Damage]:
    records = reporting(log.records(db), progress, "Checking the chain", log.head(db)[0], EVENTS_AT_ONCE)
    remedy = f"{RESTORE}. A log cannot be repaired."
    return [Damage(thing, problem, remedy) for thing, problem in islice(chain.faults(records), SHOWN_PER_KIND)]


def content_damage(db: Db, home: Home, progress: Progress) -> Iterator[tuple[contents.Item, Damage]]:
    for item in reporting(contents.items(db, home), progress, "Checking files", contents.count(db)):
        try:
            deque(item.read(), maxlen=0)
        except Damaged as error:
            yield item, Damage(item.thing, str(error), item.remedy)


def _structure(db: Db) -> Iterator[Damage]:
    for (line,) in db.execute(f"PRAGMA main.integrity_check({SHOWN_PER_KIND})").fetchall():
        if line != "ok":
            yield Damage("The database file", f"is damaged: {line}", f"{REBUILD} If that does not help: {RESTORE}.")


def _expected(db: Db, expect: Checkpoint | str | None) -> Iterator[Damage]:
    if isinstance(expect, Checkpoint):
        with suppress(Damaged):  # a broken chain is reported as that
            if problem := checkpoints.problem_in(db, expect):
                yield Damage("The log", problem, f"{RESTORE}, choosing one that holds this checkpoint.")
    elif expect and not log.holds_hash(db, expect):
        problem = f"has no event with the hash {expect}: it was cut back or rewritten, or the hash is of another home"
        yield Damage("The log", problem, f"{RESTORE}, choosing one that holds this hash.")


def _views(db: Db) -> Iterator[Damage]:
    """Compare the stored views with the scratch ones. Those of another release are rebuilt by the next start."""
    if projector.are_of_another_release(db):
        return
    for table in projector.TABLES:
        stored, replayed = (projector.definition(db, schema, table) for schema in ("main", "temp"))
        if stored != replayed:
            yield Damage(f"View {table}", "has other columns or indexes" if stored else "is missing", REBUILD)
            continue
        for key in projector.differences(db, table, SHOWN_PER_KIND):
            remedy = f"{REBUILD} If events may have been cut from the log's end, restore a backup instead."
            yield Damage(f"View {table}, row {key}", "differs from what the log gives", remedy)


def _strays(db: Db, home: Home) -> Iterator[Damage]:
    """Find files and lines that the log does not know. A running daemon may have added them since the snapshot."""
    removed = file_steps.pending_removals(db, home)
    with connected(home) as live:
        if not projector.are_current(live):
            live = db
        for path in home.agents.glob("*/sessions/*"):
            if not removed.isdisjoint((path, *path.parents)):
                continue
            agent_id, conversation_id = path.parent.parent.name, path.stem
            is_known = any(_is_kept(view, agent_id, conversation_id) for view in (db, live))
            if not is_known or path != home.transcript(agent_id, conversation_id):
                remedy = "If the log was cut back, restore a backup. Otherwise move the file out of the home."
                yield Damage(f"The file {home.relative(path)}", "is unknown to the log", remedy)
                continue
            with suppress(ConversationUnavailable), history.unchecked(db, home, agent_id, conversation_id) as file:
                file.check_size()
                end = file.committed
                if b"\n" in file.beyond(end) and not _may_go_beyond(live, agent_id, conversation_id, end):
                    thing = f"The transcript of conversation {conversation_id}"
                    remedy = f"Keep a copy, then cut {home.relative(path)} back to {end} bytes."
                    yield Damage(thing, "has lines that turnlog did not write", remedy)


def _is_kept(db: Db, agent_id: str, conversation_id: str) -> bool:
    origin = conversations.provenance(db, conversation_id)
    return origin is not None and origin.agent_id == agent_id and not origin.erased


def _may_go_beyond(db: Db, agent_id: str, conversation_id: str, end: int) -> bool:
    with transaction(db):
        return (
            any(run.status == "running" for run in runs.open_in(db, agent_id, conversation_id))
            or conversation_id in leases.held(db, agent_id)
            or spans.committed(db, conversation_id) != end
        )
