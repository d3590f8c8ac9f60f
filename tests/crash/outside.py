"""The services around a daemon that is killed. They outlive it, so they see whatever it does twice.

Each has `environment`, `set_up(api)` for a new home, `prepare(api)` before each life, `step(workload)` during it,
and `catch_up(api)` and `check(api, seen)` after the restart. In the end the home is lost and restored, which
may lose its last moments, and then `check_restored(api, seen)` holds it to less.
"""

import asyncio
import sqlite3
from contextlib import closing

from aiohttp import web

from tests.crash.answers import logged
from tests.crash.background import never_twice
from tests.support.bot_api import OWNER
from tests.support.daemon import eventually
from tests.support.model_server import ModelServer, Reply
from tests.support.workload import RESERVED_TEAM, say

ROWS = 3000
SQL = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS}) SELECT i FROM n"


class Outside:
    async def set_up(self, api):
        pass

    async def prepare(self, api):
        pass

    async def step(self, workload):
        await asyncio.sleep(0.05)

    async def catch_up(self, api):
        pass

    async def check_restored(self, api, seen):
        pass


async def check_sends(api, chat_id, arrived):
    """Every send ends, no more arrive than were begun, and no fewer than are recorded as sent."""

    async def ended():
        gone = {one["data"]["agentId"] for one in await api.events(type="agent.deleted")}
        asked = [one["data"] for one in await api.events(type="send.requested") if one["data"]["chatId"] == chat_id]
        errors = {one["data"]["sendId"]: one["data"]["error"] for one in await api.events(type="send.ended")}
        done = all(one["sendId"] in errors or one["agentId"] in gone for one in asked)
        return done and ({one["sendId"] for one in asked}, errors)

    asked, errors = await eventually(ended)
    count, begun = len(arrived), {one["data"]["sendId"] for one in await api.events(type="send.started")}
    assert count <= len(asked & begun), f"More arrived than were sent: {arrived}"
    assert count >= sum(errors.get(one, "open") is None for one in asked), f"Sent but lost: {arrived}"


class Notices(Outside):
    async def __aenter__(self):
        self.arrived, app = {}, web.Application()
        app.router.add_post("/", self._take)
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.environment = {"TURNLOG_NOTIFY_URL": f"http://127.0.0.1:{self._runner.addresses[0][1]}/"}
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _take(self, request):
        try:
            self.arrived[request.headers["webhook-id"]] = await request.json()  # a retry keeps its id
        except ConnectionError:
            return web.Response(status=400)
        await asyncio.sleep(0.02)  # room for a kill between a notice's arrival and its receipt
        return web.Response()

    async def check(self, api, seen):
        await check_sends(api, None, self.arrived.values())  # a live view: some may still be on their way
        await self.check_restored(api, seen)

    async def check_restored(self, api, seen):
        about = [(one["event"], one.get("approvalId"), one.get("runId")) for one in self.arrived.values()]
        never_twice("A notice arrived", (one for one in about if any(one[1:])))


class Exports(ModelServer, Outside):
    """A model that starts an export, or makes two refunds, whenever it is asked to."""

    def answer(self, request):
        self.requests.append(None)  # only their number matters
        last = request["messages"][-1]
        if last["role"] == "user" and last["content"].startswith("Export "):
            return Reply(calls=[("start_export", {"sql": SQL, "path": last["content"].split()[1]})])
        if last["role"] == "user" and last["content"].startswith("Refund "):
            return Reply(calls=[("refund", {"order": f"{last['content']} {part}"}) for part in "ab"])
        return Reply("ok")

    async def set_up(self, api):
        self.agent = await api.add_agent("exporter", teamId=RESERVED_TEAM, model="openai-chat:scripted")
        path = api.home.with_name(f"{api.home.name}.db")
        with closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE t (v)")
        await api.ok("POST", f"{self.agent}/sources", {"name": "shop", "kind": "sqlite", "path": str(path)})

    async def prepare(self, api):
        """A daemon's first model call loads the provider's library, which would outlast most lives."""
        assert (await api.run("Hello", self.agent))["kind"] == "completed"

    async def step(self, workload):
        await say(workload, self.agent, "runs", f"Export {workload.unique()}.csv")
        await asyncio.sleep(0.1)

    async def check(self, api, seen):
        jobs = logged(seen, "job.started")
        never_twice("Exported", (job["path"] for job in jobs))
        for job in jobs:
            (ended,) = logged(seen, "job.ended", jobId=job["jobId"])
            (follow_up,) = logged(seen, "run.accepted", origin="job", causeId=job["jobId"])
            assert (ended["status"], ended["rows"], ended["followUpRunId"]) == ("completed", ROWS, follow_up["runId"])
            assert follow_up["conversationId"] == job["conversationId"], job
        folder = api.home / "teams" / RESERVED_TEAM
        files = {path.name: path.read_bytes().count(b"\n") for path in folder.iterdir() if path.is_file()}
        assert files == {job["path"]: ROWS + 1 for job in jobs}, f"Not one whole file for each job: {files}"
        await self._check_usage(api, seen)

    async def _check_usage(self, api, seen):
        used = [one for one in logged(seen, "usage.recorded") if one["charge"]["model"].endswith("scripted")]
        assert len(used) <= len(self.requests), "A request to the model was counted twice"
        agent_id = self.agent.rpartition("/")[2]
        completed = {one["runId"] for one in logged(seen, "run.settled", agentId=agent_id, kind="completed")}
        assert completed <= {one["runId"] for one in used}, "A request to the model was not counted"
        total = (await api.read("/api/usage", agentId=agent_id))["total"]
        assert total["inputTokens"] == sum(one["charge"]["inputTokens"] for one in used if one["agentId"] == agent_id)


class Chat(Outside):
    """A paired Telegram chat that keeps writing."""

    def __init__(self, bot):
        self.bot, self.environment, self.said = bot, bot.environment, []

    async def set_up(self, api):
        agent = await api.add_agent("messenger", teamId=RESERVED_TEAM)
        self.bot.say((await api.ok("POST", f"{agent}/pairings"))["code"])
        await self.bot.settled()

    async def step(self, workload):
        self.said.append(f"From the chat {workload.unique()}")
        self.bot.say(self.said[-1])
        await asyncio.sleep(0.1)

    async def catch_up(self, api):
        await self.bot.settled()

    async def check(self, api, seen):
        await check_sends(api, OWNER, self.bot.sent)
        received, runs = logged(seen, "telegram.received"), logged(seen, "run.accepted", origin="telegram")
        assert len(received) == len(self.said), f"{len(self.said)} messages were sent, and {len(received)} taken"
        assert [one["runId"] for one in logged(seen, "telegram.handled") if one["runId"]] == [r["runId"] for r in runs]
        history = [one for key in {run["conversationId"] for run in runs} for one in seen["messages"][key]]
        asked = [one["content"] for one in history if one["role"] == "user"]
        assert asked == [text for text in self.said if text in asked], f"Twice or out of order: {asked}"
