"""Whatever happens to Agents, Teams, policy and holds, the daemon shows what a simple model says it may."""

import asyncio
import hashlib
import itertools
import sqlite3
from collections import Counter
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from functools import wraps

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.support.daemon import Clock, events_in, frames_of, in_process, refusal

QUOTA = 500
HOLD_HOURS = 24
TEAMS, AGENTS = ("red", "blue"), ("ann", "bob")
CONFLICT = (409, "approval_state_conflict")
NOT_FOUND = (404, "not_found")

agents, picks = st.sampled_from(AGENTS), st.integers(0, 5)
sizes, postures = st.sampled_from([20, 40, 60, 400]), st.sampled_from(["approval_required", "allow", None])


@dataclass
class Agent:
    id: str
    name: str
    team: str
    posture: str | None = "allow"


@dataclass
class File:
    """`state` is private, released, deleted, or gone: reclaimed, or removed with its Team."""

    id: str
    data: bytes
    team: str
    agent_id: str
    exit: dict
    state: str
    releases: int = 0
    approval_id: str | None = None
    hold: str | None = None
    age_hours: int = 0

    def end_hold(self, status):
        self.hold, self.releases = status, int(status == "delivered")
        self.state = "released" if self.releases else "gone"


def on_loop(step):
    return wraps(step)(lambda self, **arguments: self.runner.run(step(self, **arguments)))


class Lifecycle(RuleBasedStateMachine):
    def __init__(self, home):
        super().__init__()
        self.home, self.clock, self.runner, self.daemon = home, Clock(), asyncio.Runner(), AsyncExitStack()
        self.clock.advance(0)
        self.agents, self.inspectable, self.files, self.checked = {}, set(), [], {}

    def teardown(self):
        with self.runner:
            self.runner.run(self.daemon.aclose())

    async def hire(self, name, team):
        created = await self.api.ok("POST", "/api/agents", {"name": name, "teamId": team})
        self.agents[name] = Agent(created["agent"]["id"], name, team)

    async def move(self, name):
        agent = self.agents[name]
        (agent.team,) = set(TEAMS) - {agent.team}
        await self.api.ok("PATCH", f"/api/agents/{name}", {"teamId": agent.team})

    async def set_policy(self, name, posture, inspect):
        agent = self.agents[name]
        await self.api.set_posture(name, "user", posture, agent.team, inspectHeld=inspect)
        agent.posture = posture
        (self.inspectable.add if inspect else self.inspectable.discard)(agent.team)

    async def deliver(self, name, size):
        agent, data = self.agents[name], f"secret {len(self.files)} ".encode().ljust(size, b".")
        (self.home / "teams" / agent.team / "file.txt").write_bytes(data)
        frames = await self.api.chat("/deliver file.txt", f"/api/agents/{name}")
        exit, fits = frames[-1]["exit"], self.bytes_in("private", "released") + size <= QUOTA
        assert bool(events_in(frames, "tool_result")) == bool(fits and agent.posture)
        if fits and agent.posture == "allow":
            self.files.append(File(exit["resultIds"][0], data, agent.team, agent.id, exit, "released", releases=1))
            return
        assert (exit["resultIds"], events_in(frames, "file")) == ([], [])
        if fits and agent.posture:
            (held,) = (await self.api.read("/api/approvals", limit=1))["approvals"]
            assert (held["runId"], held["file"]["sha256"]) == (exit["runId"], hashlib.sha256(data).hexdigest())
            file = File(held["resultId"], data, agent.team, agent.id, exit, "private", 0, held["id"], "pending")
            self.files.append(file)

    async def pending(self, pick):
        """The files that are held, after holding one if none was, so that few steps do nothing."""
        if not any(file.hold == "pending" for file in self.files):
            await self.set_policy(AGENTS[pick % 2], "approval_required", inspect=True)
            await self.deliver(AGENTS[pick % 2], 20)
        return [file for file in self.files if file.hold == "pending"]

    def bytes_in(self, *states):
        return sum(len(file.data) for file in self.files if file.state in states)

    def maker_of(self, file):
        return next((agent for agent in self.agents.values() if agent.id == file.agent_id), None)

    def picked(self, pick, files):
        """At most one of the files, counting from the newest."""
        return [files[-1 - pick % len(files)]] if files else []

    @initialize()
    @on_loop
    async def start(self):
        self.api = await self.daemon.enter_async_context(in_process(self.home, self.clock))
        for name, team in zip(AGENTS, TEAMS, strict=True):
            await self.api.ok("POST", "/api/teams", {"id": team})
            await self.hire(name, team)
            await self.deliver(name, 20)
            await self.set_policy(name, "approval_required", inspect=team == "blue")
            await self.deliver(name, 40)

    @rule(name=agents, size=sizes)
    @on_loop
    async def publish(self, name, size):
        await self.deliver(name, size)

    @rule(name=agents, size=sizes, posture=postures, inspect=st.booleans())
    @on_loop
    async def publish_under_a_new_policy(self, name, size, posture, inspect):
        await self.set_policy(name, posture, inspect)
        await self.deliver(name, size)

    @rule(name=agents, concurrency=st.sampled_from([2, 5, 1]), size=sizes)
    @on_loop
    async def publish_beside_other_conversations(self, name, concurrency, size):
        path = f"/api/agents/{name}"
        await self.api.ok("PATCH", path, {"limits": {"concurrency": concurrency}})
        others = asyncio.gather(*(self.api.run("Hello", path) for _ in range(4)))
        if concurrency == 1:
            await others  # or the chat would be refused
        await self.deliver(name, size)
        assert [(exit["kind"], exit["resultIds"]) for exit in await others] == [("completed", [])] * 4

    @rule(name=agents, posture=postures, inspect=st.booleans())
    @on_loop
    async def edit_policy(self, name, posture, inspect):
        await self.set_policy(name, posture, inspect)

    @rule(pick=picks, first=st.sampled_from(["nothing", "nothing", "move", "forbid"]))
    @on_loop
    async def approve_twice_at_once(self, pick, first):
        for file in self.picked(pick, await self.pending(pick)):
            maker = self.maker_of(file)
            if first == "move":
                await self.move(maker.name)
            elif first == "forbid":
                await self.set_policy(maker.name, None, inspect=False)
            replies = await asyncio.gather(*(self.api.post(f"/api/approvals/{file.approval_id}/approve") for _ in "ab"))
            refusals = sorted(refusal(reply) for reply in replies if not reply.is_success)
            permitted = maker.team == file.team and maker.posture
            assert refusals == ([CONFLICT] if permitted else [(409, "approval_revalidation_failed"), CONFLICT])
            file.end_hold("delivered" if permitted else "denied")

    @rule(pick=picks, decision=st.sampled_from([("deny", "denied"), ("cancel", "cancelled")]))
    @on_loop
    async def turn_down(self, pick, decision):
        for file in self.picked(pick, await self.pending(pick)):
            await self.api.ok("POST", f"/api/approvals/{file.approval_id}/{decision[0]}")
            file.end_hold(decision[1])

    @rule(pick=picks, hours=st.sampled_from([25, 13]))
    @on_loop
    async def wait(self, pick, hours):
        await self.pending(pick)
        self.clock.advance(hours * 3600)
        for file in self.files:
            file.age_hours += hours
            if file.hold == "pending" and file.age_hours > HOLD_HOURS:
                file.end_hold("expired")

    @rule(pick=picks)
    @on_loop
    async def delete_result(self, pick):
        for file in self.picked(pick, [file for file in self.files if file.state in ("released", "deleted")]):
            assert await self.api.ok("DELETE", f"/api/results/{file.id}") == {"deleted": True}
            file.state = "deleted"

    @rule(name=agents)
    @on_loop
    async def move_agent(self, name):
        await self.move(name)

    @rule(name=agents)
    @on_loop
    async def replace_agent(self, name):
        await self.api.ok("DELETE", f"/api/agents/{name}")
        for file in self.files:
            if file.hold == "pending" and file.agent_id == self.agents[name].id:
                file.end_hold("cancelled")
        await self.hire(name, self.agents[name].team)

    @rule(team=st.sampled_from(TEAMS))
    @on_loop
    async def replace_team(self, team):
        for name in [name for name, agent in self.agents.items() if agent.team == team]:
            assert await self.api.refused("DELETE", f"/api/teams/{team}") == (409, "team_not_empty")
            await self.move(name)
        await self.api.ok("DELETE", f"/api/teams/{team}")
        await self.api.ok("POST", "/api/teams", {"id": team})
        self.inspectable.discard(team)
        for file in self.files:
            if file.team == team:
                file.state, file.hold = "gone", None

    @rule()
    @on_loop
    async def restart(self):
        await self.daemon.aclose()
        self.api = await self.daemon.enter_async_context(in_process(self.home, self.clock))
        self.checked.clear()

    @invariant()
    @on_loop
    async def the_daemon_agrees(self):
        await self.check_totals()
        # Asking every route about every file at every step would leave time for few steps.
        for file in self.files:
            now = (file.state, file.hold, file.team in self.inspectable, repr(self.maker_of(file)))
            if self.checked.get(file.id) != now:
                self.checked[file.id] = now
                await self.check_result(file)
                await self.check_run(file)
                await self.check_hold(file)

    async def check_totals(self):
        released, private = self.bytes_in("released"), self.bytes_in("private")
        quota = {"usedBytes": released + private, "releasedBytes": released, "privateBytes": private}
        assert (await self.api.read("/api/quota")).items() >= {"limitBytes": QUOTA, **quota}.items()
        with closing(sqlite3.connect(self.home / "turnlog.db")) as db:
            stored = dict(db.execute("SELECT id, bytes FROM blobs"))
        assert stored == {file.id: file.data for file in self.files if file.state in ("private", "released")}

        for team in ("", *TEAMS):
            page = await self.api.read("/api/results", teamId=team, limit=100)
            listed = [file.id for file in self.files if file.state == "released" and team in ("", file.team)]
            assert (sorted(result["id"] for result in page["results"]), page["total"]) == (sorted(listed), len(listed))
        page = await self.api.read("/api/approvals", limit=100)
        holds = {file.approval_id: file.hold for file in self.files if file.hold}
        assert ({held["id"]: held["status"] for held in page["approvals"]}, page["total"]) == (holds, len(holds))

        events = await self.api.get("/api/events", params={"limit": 1000})
        releases = [
            event["data"]["resultId"] for event in events.json()["events"] if event["type"] == "result.released"
        ]
        assert Counter(releases) == Counter({file.id: file.releases for file in self.files})
        assert "secret" not in events.text + str(page)

    async def check_result(self, file):
        path, short_id = f"/api/results/{file.id}", f"/api/ids/result/{file.id[:13]}"
        if file.state in ("private", "gone"):
            for route in (path, f"{path}/download", f"{path}/preview", f"{path}/source", short_id):
                assert await self.api.refused("GET", route) == NOT_FOUND, route
            assert await self.api.refused("DELETE", path) == NOT_FOUND
            return
        receipt = (await self.api.read(path))["result"]
        assert (receipt["teamId"], receipt["sha256"]) == (file.team, hashlib.sha256(file.data).hexdigest())
        assert (receipt["deletedAt"] is None) == (file.state == "released")
        assert (await self.api.read(short_id))["id"] == file.id
        assert (await self.api.read(f"{path}/source"))["available"] == bool(self.maker_of(file))
        for route in ("download", "preview"):
            reply = await self.api.get(f"{path}/{route}")
            assert reply.content == file.data if file.state == "released" else refusal(reply)[0] == 410

    async def check_run(self, file):
        run = f"/api/runs/{file.exit['runId']}"
        conversation = f"/api/agents/{file.agent_id}/conversations/{file.exit['conversationId']}"
        routes = (run, f"{run}/stream", f"{run}/transcript", conversation, f"{conversation}/runs")
        replies = [await self.api.get(route) for route in routes]
        if not self.maker_of(file):
            assert {refusal(reply) for reply in replies} == {NOT_FOUND}
            return
        named, frames = [file.id] if file.state in ("released", "deleted") else [], frames_of(replies[1])
        assert replies[0].json()["result"]["resultIds"] == frames[-1]["exit"]["resultIds"] == named
        assert [event["result"]["id"] for event in events_in(frames, "file")] == named
        for reply in replies:
            assert reply.is_success and "secret" not in reply.text
            assert named or hashlib.sha256(file.data).hexdigest() not in reply.text

    async def check_hold(self, file):
        if not file.approval_id:
            return
        path = f"/api/approvals/{file.approval_id}"
        preview = await self.api.get(f"{path}/preview")
        if file.hold == "pending" and file.team in self.inspectable:
            assert preview.content == file.data
        else:
            assert refusal(preview)[0] < 500 and "secret" not in preview.text
        if file.hold is None:
            assert await self.api.refused("GET", path) == NOT_FOUND
        else:
            assert (await self.api.read(path))["approval"]["status"] == file.hold
        if file.hold != "pending":
            for decision in ("approve", "deny", "cancel"):
                assert await self.api.refused("POST", f"{path}/{decision}") == (CONFLICT if file.hold else NOT_FOUND)


def test_private_files_never_show_holds_release_once_and_the_quota_is_the_bytes_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("TURNLOG_QUOTA_BYTES", str(QUOTA))
    homes = (tmp_path / f"home-{number}" for number in itertools.count())
    run_state_machine_as_test(
        seed(1)(lambda: Lifecycle(next(homes))),
        settings=settings(
            max_examples=9,
            stateful_step_count=16,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],  # shrinking would start daemons for minutes
            suppress_health_check=list(HealthCheck),
        ),
    )
