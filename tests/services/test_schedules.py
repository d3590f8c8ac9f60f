import asyncio
from datetime import datetime

import pytest

from tests.support.daemon import A, eventually, in_process
from turnlog.services.background import firing
from turnlog.wire.runs import WORKSPACE_TOOLS

HOURLY = {"kind": "interval", "intervalSec": 3600, "message": "tick"}


def at(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


async def schedule(api, **fields):
    return f"/api/triggers/{(await api.ok('POST', f'{A}/triggers', fields))['trigger']['id']}"


async def passing(api, clock, now, path):
    """Let the clock show `now`, do what the alarm does then, and return the schedule."""
    clock.now = now
    await api.service.store.write("system", firing.fire_due)
    return (await api.read(path))["trigger"]


@pytest.mark.parametrize(
    ("cron", "start", "times"),
    [
        ("30 1 * * *", "2027-11-06T12:00-04:00", ["2027-11-07T01:30-04:00", "2027-11-08T01:30-05:00"]),
        ("30 2 * * *", "2027-03-13T12:00-05:00", ["2027-03-14T03:00-04:00", "2027-03-15T02:30-04:00"]),
    ],
)
async def test_a_daily_time_runs_once_on_the_days_that_the_clocks_change(api, clock, cron, start, times):
    clock.now = at(start)
    path = await schedule(api, kind="cron", cronExpr=cron, timezone="america/new_york", message="tick")
    for now in range(at(start), at(start) + 48 * 3_600_000, 1_200_000):
        trigger = await passing(api, clock, now, path)
        if trigger["occurrences"]:
            await api.ended(trigger["occurrences"][0]["runId"])
    assert [one["dueAt"] for one in trigger["occurrences"]][::-1] == [at(time) for time in times]


async def test_a_restart_keeps_the_next_time_and_merges_the_missed_ones(home, clock):
    clock.now = at("2027-01-04T12:00Z")
    async with in_process(home, clock) as api:
        path = await schedule(api, kind="cron", cronExpr="0 6 * * *", message="tick")
    for now, fired, tomorrow in (("01-04", 0, "01-05"), ("01-09", 1, "01-10"), ("01-06", 1, "01-07")):
        clock.now = at(f"2027-{now}T17:00Z")
        async with in_process(home, clock) as api:
            trigger = await passing(api, clock, clock.now, path)
            assert (len(trigger["occurrences"]), trigger["nextAt"]) == (fired, at(f"2027-{tomorrow}T06:00Z"))


async def test_a_schedule_fires_by_itself(api):
    await schedule(api, **HOURLY | {"intervalSec": 1})
    await eventually(lambda: api.events(type="run.settled"))


async def skip(seconds):
    """Move the event loop's time on, and let the timers that this sets off do their work."""
    loop = asyncio.get_running_loop()
    time = loop.time
    loop.time = lambda: time() + seconds  # never set back, which would strand the timers that are set from now on
    for _ in range(20):
        await asyncio.sleep(0)


@pytest.mark.parametrize(("enabled", "quiet_seconds"), [(False, 30 * 86_400), (True, 55)])
async def test_an_idle_daemon_does_not_poll(api, enabled, quiet_seconds):
    """Only while something is due does it look once a minute, to notice a changed clock."""
    await api.ok("PATCH", await schedule(api, **HOURLY), {"enabled": enabled})
    statements = []
    api.service.store.db.set_trace_callback(statements.append)

    async def stays_quiet():
        await skip(60)
        statements.clear()
        await skip(quiet_seconds)
        return not statements

    # What the requests set off may still be ending. A poll shows in every round.
    assert any([await stays_quiet() for _ in range(10)]), statements


async def test_a_busy_agent_defers_one_occurrence_which_an_edit_does_not_change(api, scripted, clock):
    held, conversation, path = scripted.say(hold=True), await api.new(), await schedule(api, **HOURLY)
    await api.run("busy", wait=False)
    for _ in range(3):
        (occurrence,) = (await passing(api, clock, clock() + 3_600_000, path))["occurrences"]
    await api.ok("PATCH", path, {"message": "edited", "scope": {"tools": []}})
    held.release()
    await api.ended(occurrence["runId"])
    assert await api.asked(conversation) == ["tick"]
    assert {tool["function"]["name"] for tool in scripted.requests[-1]["tools"]} == set(WORKSPACE_TOOLS)
    trigger = await passing(api, clock, clock(), path)
    assert len(trigger["occurrences"]) == 1 and trigger["nextAt"] > clock()


async def test_an_occurrence_lands_in_the_selection_of_its_creation(api):
    first, path = await api.new(), await schedule(api, **HOURLY)
    await api.set_posture("user", "assistant", "approval_required")
    occurrence = (await api.ok("POST", f"{path}/run"))["occurrence"]
    second, (hold,) = await api.new(), await api.pending()
    await api.ok("POST", f"/api/approvals/{hold['id']}/approve")
    await api.ended(occurrence["runId"])
    assert (hold["attemptKind"], await api.asked(first), await api.asked(second)) == ("library", ["tick"], [])
    assert (await api.selection())["conversationId"] == second


async def test_a_scheduled_run_reads_a_pinned_source_only_if_its_scope_names_it(api, shop):
    await api.new(sourceId=shop)
    for fields, said in (
        ({}, "no tool"),
        ({"scope": {"tools": ["query_source"]}}, "no tool"),
        ({"sourceId": shop}, "[6]"),
    ):
        path = await schedule(api, **HOURLY | {"message": "/query SELECT COUNT(*) FROM t"} | fields)
        assert said in (await api.ended((await api.ok("POST", f"{path}/run"))["occurrence"]["runId"]))["finalText"]


async def test_a_refused_occurrence_is_recorded_and_leaves_nothing_else(api, clock):
    path = await schedule(api, **HOURLY)
    await api.set_posture("user", "assistant", None)
    (occurrence,) = (await passing(api, clock, clock() + 3_600_000, path))["occurrences"]
    assert occurrence["status"] == "refused" and "policy" in occurrence["reason"]
    assert await api.events(type="conversation.created") == list(api.home.glob("staging/*")) == []


async def test_a_schedule_that_could_never_work_is_refused(api):
    cron = {"kind": "cron", "cronExpr": "0 6 * * *", "message": "tick"}
    for body in (
        *(
            cron | {"cronExpr": bad}
            for bad in ("", "61 * * * *", "0 0 30 2 *", "* * *", "*/0 * * * *", "² * * * *", None)
        ),
        *(cron | {"timezone": bad} for bad in ("Mars/Olympus", "../../etc/passwd", "")),
        *(HOURLY | bad for bad in ({"intervalSec": 0}, {"message": " "}, {"scope": {"tools": ["shell"]}})),
    ):
        assert await api.refused("POST", f"{A}/triggers", body) == (400, "invalid_request"), body


async def test_a_hold_that_expires_does_not_swallow_the_next_day(api, clock):
    await api.set_posture("user", "assistant", "approval_required")
    path = await schedule(api, **HOURLY | {"intervalSec": 86_400})
    await passing(api, clock, clock() + 86_401_000, path)
    clock.advance(86_400)
    await api.pending()
    assert [one["status"] for one in (await passing(api, clock, clock(), path))["occurrences"]] == [
        "held",
        "interrupted",
    ]


async def test_giving_a_schedule_a_source_does_not_widen_its_other_tools(api, shop):
    path = await schedule(api, **HOURLY, scope={"tools": ["read_file"]})
    assert "write_file" not in (await api.ok("PATCH", path, {"sourceId": shop}))["trigger"]["scope"]["tools"]
    assert (await api.ok("PATCH", path, {"sourceId": None}))["trigger"]["scope"] == {
        "tools": ["read_file"],
        "sourceIds": [],
    }
