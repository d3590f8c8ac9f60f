"""What a daemon says about its home, gathered so that it can be checked and compared."""

from collections import defaultdict

import aiohttp

from tests.support.daemon import Api, eventually
from turnlog.events.base import SYSTEM


class CheckingApi(Api):
    """A check makes hundreds of reads, and each costs httpx more than it costs the daemon."""

    async def __aenter__(self):
        self._reads = aiohttp.ClientSession(self.url, headers={"Authorization": self.headers["Authorization"]})
        return await super().__aenter__()

    async def __aexit__(self, *ending):
        await self._reads.close()
        await super().__aexit__(*ending)

    async def read(self, path, **params):
        async with self._reads.get(path, params=params) as response:
            assert response.ok, await response.text()
            return await response.json()


async def listed(api, path):
    """Every page of a list."""
    name, found = path.rpartition("/")[2], []
    while True:
        page = await api.read(path, limit=100, offset=len(found))
        found += page[name]
        if len(found) >= page["total"] or not page[name]:
            return found


async def of_agents(api, name):
    """One list of every Agent, joined."""
    agents = await listed(api, "/api/agents")
    return [one for agent in agents for one in await listed(api, f"/api/agents/{agent['id']}/{name}")]


async def views(api):
    """The lists that `turnlog audit replay` shows."""
    found = {name: await listed(api, f"/api/{name}") for name in ("agents", "results", "approvals")}
    found["conversations"] = await of_agents(api, "conversations")
    return found | {"quota": await api.read("/api/quota")}


async def answers(api):
    """The views and all else, with the log's events by type. Nothing may be writing."""
    found = await views(api) | {"events": defaultdict(list), "messages": {}}
    found["downloads"] = {  # before the events, since a first download is one
        one["id"]: (await api.get(f"/api/results/{one['id']}/download")).content for one in found["results"]
    }
    for event in await api.events():
        found["events"][event["type"]].append(event)
    for name in ("teams", "tokens"):
        found[name] = await listed(api, f"/api/{name}")
    for name in ("triggers", "notes"):
        found[name] = await of_agents(api, name)
    found["policies"] = {team["id"]: await api.read(f"/api/teams/{team['id']}/policy") for team in found["teams"]}
    found["heads"] = {one["id"]: await api.read(f"/api/agents/{one['id']}/sessions/head") for one in found["agents"]}
    for one in found["conversations"]:
        found["messages"][one["id"]] = await api.messages(one["id"], f"/api/agents/{one['agentId']}")
    return found


async def at_rest(api, position=0):
    """Wait until no run, job or chat message from after `position` is under way, and return the log's head."""
    under_way = set()

    async def caught_up():
        nonlocal position
        while events := (await api.read("/api/events", after=position, limit=1000))["events"]:
            for event in events:
                position, data = event["position"], event["data"]
                if event["type"] == "run.queued" or (event["type"] == "run.accepted" and not data["held"]):
                    under_way.add(data["runId"])
                elif event["type"] == "run.settled":
                    under_way.discard(data["runId"])
                elif event["type"] in ("job.started", "telegram.received"):
                    under_way.add(data.get("jobId") or data["updateId"])
                elif event["type"] in ("job.ended", "telegram.handled"):
                    under_way.discard(data.get("jobId") or data["updateId"])
        return not under_way

    await eventually(caught_up)
    return position


def occurrences(seen, timed):
    """Those that the clock made, or else those asked for with "run now", which may share a millisecond."""
    return [one["data"] for one in seen["events"].get("trigger.fired", ()) if (one["actor"] == SYSTEM) == timed]


def logged(seen, event_type, **fields):
    """The data of the events of one type that have these fields."""
    wanted = fields.items()
    return [event["data"] for event in seen["events"].get(event_type, ()) if wanted <= event["data"].items()]
