import asyncio
import time
from contextlib import closing

import pytest

from tests.support.daemon import A
from turnlog.projections import projector
from turnlog.services.approvals import approvals
from turnlog.services.lifecycle import erasure
from turnlog.services.maintenance import chain_check
from turnlog.services.maintenance.rebuild import rebuild
from turnlog.services.maintenance.verify import verify
from turnlog.services.runs import inputs
from turnlog.services.runs.inputs import Submission
from turnlog.storage import log
from turnlog.storage.database import connect, transaction
from turnlog.storage.home import Home
from turnlog.wire.errors import Damaged
from turnlog.wire.runs import Input


async def test_writes_and_erasures_beside_a_slow_rebuild_all_succeed_and_are_in_its_views(api, monkeypatch):
    monkeypatch.setattr("turnlog.storage.writer.LOCK_WAIT_SECONDS", 0.2)
    for step in (projector.apply, projector.store_scratch):
        monkeypatch.setattr(projector, step.__name__, lambda *given, step=step: time.sleep(0.6) or step(*given))
    rebuilding, kept = asyncio.create_task(asyncio.to_thread(rebuild, Home(api.home))), []
    while not rebuilding.done():
        kept.append(await api.new())
        await api.ok("DELETE", f"{A}/conversations/{await api.new()}")
    await rebuilding
    assert (await api.read(f"{A}/conversations"))["total"] == len(kept) > 1
    assert (await asyncio.to_thread(verify, Home(api.home))).damage == []


@pytest.mark.parametrize("change", ["hash = 'edited'", "state = x'7b7d'"])
async def test_a_log_that_another_process_checks_is_rebuilt_only_if_its_chain_is_whole(api, monkeypatch, change):
    monkeypatch.setattr(chain_check, "WORTH_A_PROCESS_EVENTS", 0)
    await api.chat("hello")
    with monkeypatch.context() as patch:
        patch.setattr(chain_check, "_check", lambda *_: pytest.fail("The other process did not succeed."))
        head = await asyncio.to_thread(rebuild, Home(api.home))
    with closing(connect(api.home / "turnlog.db", write=True)) as db:
        assert (head.position, head.hash) == log.head(db)
        db.execute(f"UPDATE events SET {change} WHERE position = 2")
    with pytest.raises(Damaged, match=r"Event 2 .* does not match its hash"):
        await asyncio.to_thread(rebuild, Home(api.home))


def held_denied_and_purged(tx, agent_id, times):
    for _ in range(times):
        run, _ = inputs.admit(tx, agent_id, Submission("run", Input("Held")))
        approvals.cancel_where(tx, lambda hold: True, "A reason")
        erasure.purge_now(tx, agent_id, [run.conversation_id])


def replay_steps(home):
    """How much work SQLite does in a replay, by its own count of instructions."""
    steps = []
    with closing(connect(home / "turnlog.db")) as db, transaction(db):
        db.set_progress_handler(lambda: steps.append(1), 100)
        projector.replay(db, log.records(db), scratch=True)
    return len(steps)


async def test_replay_is_linear_in_holds_and_purges(api):
    await api.set_posture("user", "assistant", "approval_required")
    agent_id, steps = (await api.read(A))["agent"]["id"], []
    for more in (100, 300):
        await api.service.store.erase("owner", held_denied_and_purged, agent_id, more)
        steps.append(replay_steps(api.home))
    assert steps[1] < 4.5 * steps[0]
