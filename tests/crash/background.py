"""Bringing background work to rest, and what must hold for all of it."""

from collections import Counter
from operator import itemgetter

from tests.crash.answers import listed, logged, occurrences, of_agents


async def pause_schedules(api):
    """Disable the schedules that would fire during a check, and return them."""
    ticking = [one for one in await of_agents(api, "triggers") if one["enabled"] and one["intervalSec"] == 1]
    for one in ticking:
        await api.ok("PATCH", f"/api/triggers/{one['id']}", {"enabled": False})
    return ticking


async def reconcile(api):
    for agent in await listed(api, "/api/agents"):
        queue = f"/api/agents/{agent['id']}/queue"
        for item in (await api.read(queue, limit=100))["items"]:
            if item["status"] == "uncertain":
                await api.ok("POST", f"{queue}/{item['id']}/reconcile")


def never_twice(what, things):
    twice = [thing for thing, count in Counter(things).items() if count > 1]
    assert not twice, f"{what} twice: {twice}"


def check_side_by_side(seen):
    """No Agent ever went past its concurrency, and no conversation or schedule overlapped itself."""
    kinds = ("agent.created", "agent.updated", "run.started", "run.settled")
    schedules = {one["runId"]: one["causeId"] for one in logged(seen, "run.accepted", origin="schedule")}
    slots, running = {}, {}
    for event in sorted((one for kind in kinds for one in seen["events"].get(kind, ())), key=itemgetter("position")):
        data = event["data"]
        if "profile" in data:
            slots[data["agentId"]] = data["profile"]["limits"].get("concurrency", 1)
        elif event["type"] == "run.settled":
            running.pop(data["runId"], None)
        else:
            running[data["runId"]] = data
            assert sum(one["agentId"] == data["agentId"] for one in running.values()) <= slots[data["agentId"]], event
            never_twice("A conversation ran", (one["conversationId"] for one in running.values()))
            never_twice("A schedule ran", (schedules[run_id] for run_id in running.keys() & schedules))


def check_background(seen):
    check_side_by_side(seen)
    for kind, key in (("run.started", "runId"), ("run.settled", "runId")):
        never_twice(kind, (one[key] for one in logged(seen, kind)))
    # Only a notice is tried again, and only once it has been deferred.
    tries = Counter(one["sendId"] for one in logged(seen, "send.started"))
    never_twice("Sent", (tries - Counter(one["sendId"] for one in logged(seen, "send.deferred"))).elements())
    assert all(
        logged(seen, "send.requested", sendId=one["sendId"], chatId=None) for one in logged(seen, "send.deferred")
    )
    never_twice("Fired", ((one["triggerId"], one["dueAt"]) for one in occurrences(seen, timed=True)))
    fired = [one["runId"] for one in logged(seen, "trigger.fired") if one["runId"]]
    assert fired == [one["runId"] for one in logged(seen, "run.accepted", origin="schedule")]
    if not logged(seen, "home.restored"):
        for doubted in logged(seen, "run.uncertain"):
            assert logged(seen, "run.started", runId=doubted["runId"]), f"Uncertain but never begun: {doubted}"
