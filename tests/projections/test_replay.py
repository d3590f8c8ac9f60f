"""Replay, rebuild and backup, on homes made by a random workload."""

import asyncio
import json

import pytest

from tests.crash.answers import answers, at_rest, listed, logged, views
from tests.crash.background import pause_schedules
from tests.crash.ledger import Ledger
from tests.support.background_workload import MixedWorkload
from tests.support.daemon import eventually, in_process
from tests.support.workload import create_agent, delete_agent
from turnlog.cli.table import dispatch
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import restore
from turnlog.services.maintenance.rebuild import rebuild
from turnlog.services.maintenance.verify import verify
from turnlog.storage.home import Home

ERASABLE = [
    ("agents", "instructions"),
    ("conversations", "title"),
    ("approvals", "decisionReason"),
    ("approvals", "excerpt"),
    ("approvals", "hasMore"),
]


async def with_runs(api):
    """The answers, with every conversation's runs too."""
    seen = await answers(api)
    paths = [f"/api/agents/{one['agentId']}/conversations/{one['id']}/runs" for one in seen["conversations"]]
    return seen | {"runs": [await listed(api, path) for path in paths]}


async def busy_home(home, seed):
    """Fill a home, stop its daemon, and return its last answers."""
    async with in_process(home) as api:
        ledger = Ledger()
        await asyncio.gather(*(MixedWorkload(api, f"{seed}/{client}", ledger).steps(70) for client in range(3)))
        await api.ok("POST", "/api/tokens", {"label": "phone"})
        daily = {"kind": "interval", "intervalSec": 86_400, "message": "Daily"}
        await api.ok("POST", f"{await api.add_agent('reporter')}/triggers", daily)
        await pause_schedules(api)
        await at_rest(api)
        seen = await with_runs(api)
    ledger.check(seen)
    return seen


async def restored(archive, folder):
    await asyncio.to_thread(restore, archive, Home(folder))
    assert (await asyncio.to_thread(verify, Home(folder))).damage == []
    return folder


def comparable(state, today):
    """Without the free text that has been erased since: it is kept outside the log, so no replay has it."""
    for name, text in ERASABLE:
        kept = {one["id"] for one in today[name] if one.get(text)}
        state = state | {name: [one if one["id"] in kept else one | {text: None} for one in state[name]]}
    return state


@pytest.mark.parametrize("seed", [1, 2])
async def test_a_replay_shows_what_the_api_answered_at_that_position(api, seed, capsys):
    workload, recorded, position = MixedWorkload(api, seed), {}, 0
    for _ in range(50):
        await workload.steps(4)
        await pause_schedules(api)
        position = await at_rest(api, position)
        recorded[position] = {"position": position, **await views(api)}
        for agent in recorded[position]["agents"]:
            agent["selection"] = await api.selection(f"/api/agents/{agent['id']}")
        for conversation in recorded[position]["conversations"]:
            del conversation["preview"]  # it comes from the transcript, which a replay does not read
    today = recorded[position]
    assert all(any(state[name] for state in recorded.values()) for name in ("results", "approvals"))

    for position, state in recorded.items():
        capsys.readouterr()
        await asyncio.to_thread(dispatch, ["audit", "replay", "--until", str(position), "--json"])
        replayed = json.loads(capsys.readouterr().out)
        for agent in replayed["agents"]:
            del agent["setupErased"]
        assert comparable({name: replayed[name] for name in state}, today) == comparable(state, today)


async def test_a_rebuild_leaves_every_answer_the_same(home):
    before = await busy_home(home, seed=3)
    await asyncio.to_thread(rebuild, Home(home))
    async with in_process(home) as api:
        assert await with_runs(api) == before


async def test_a_home_restored_elsewhere_gives_the_same_answers_but_has_no_devices_or_live_schedules(home, tmp_path):
    before, archive = await busy_home(home, seed=4), tmp_path / "backup.tar.gz"
    await asyncio.to_thread(create, Home(home), archive)
    async with in_process(await restored(archive, tmp_path / "elsewhere")) as api:
        after = await with_runs(api)

    for team in before["teams"]:
        team["path"] = str(api.home.resolve() / "teams" / team["id"])
    for trigger in before["triggers"]:
        trigger |= {"enabled": False, "nextAt": None}
    events, earlier = after.pop("events"), before.pop("events")
    assert after == before | {"tokens": []}
    assert all(events[kind][: len(earlier[kind])] == earlier[kind] for kind in earlier)
    added = {kind for kind in events if events[kind] != earlier[kind]}
    assert added - {"token.revoked"} == {"home.restored", "trigger.set"}


async def test_a_backup_taken_during_writes_turns_and_deletions_restores_whole(api, tmp_path):
    ledger, promised, working = Ledger(), {}, True

    async def client(workload):
        while working:
            await workload.step()

    async def churn(workload):
        while working:
            await workload.attempt(create_agent)
            await workload.steps(2)
            await workload.attempt(delete_agent)

    async with asyncio.TaskGroup() as clients:
        for number, work in enumerate([client, client, client, churn]):
            clients.create_task(work(MixedWorkload(api, f"5/{number}", ledger)))
        for number in range(1, 4):
            enough = len(ledger.entries) + 40
            await eventually(lambda enough=enough: len(ledger.entries) >= enough)
            archive = tmp_path / f"{number}.tar.gz"
            promised[archive] = ledger.acknowledged()
            await asyncio.to_thread(create, Home(api.home), archive)
        working = False

    for archive, entries in promised.items():
        async with in_process(await restored(archive, tmp_path / f"from-{archive.name}")) as copy:
            seen = await answers(copy)
        ledger.check(seen, entries)
        (restoring,) = seen["events"]["home.restored"]
        assert all(started["position"] < restoring["position"] for started in seen["events"]["run.started"])
        assert not any(trigger["enabled"] for trigger in seen["triggers"])
        earlier = [one for one in seen["events"]["run.settled"] if one["position"] < restoring["position"]]
        ended = {one["data"]["runId"] for one in earlier}
        for item in logged(seen, "run.accepted", origin="queue", held=False):
            assert item["runId"] in ended or logged(seen, "run.uncertain", runId=item["runId"])
    assert logged(seen, "agent.deleted") and logged(seen, "result.published")
