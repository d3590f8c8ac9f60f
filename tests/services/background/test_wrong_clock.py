import pytest

from tests.services.background.test_notices import hold
from tests.services.test_schedules import HOURLY, at, passing, schedule
from tests.support.daemon import eventually, in_process

HOUR, DAY, YEAR = 3_600_000, 86_400_000, 365 * 86_400_000
START = at("2027-01-04T12:00Z")


@pytest.mark.parametrize("jump", [YEAR, -YEAR])
@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("timing", [HOURLY, {"kind": "cron", "cronExpr": "0 * * * *", "message": "tick"}])
async def test_a_schedule_returns_to_its_time_and_runs_none_twice(home, clock, timing, restart, jump):
    async def due_times(api, now):
        found = (await passing(api, clock, now, path))["occurrences"]
        for one in found:
            await api.ended(one["runId"])
        return [one["dueAt"] for one in found]

    async def assert_recovers(api):
        assert (await passing(api, clock, START + 5000, path))["nextAt"] == START + HOUR
        assert await due_times(api, START + HOUR) == [START + HOUR, *early]
        await due_times(api, START + HOUR - 2000)
        assert await due_times(api, START + HOUR + 1000) == [START + HOUR, *early]

    clock.now = START
    async with in_process(home, clock) as api:
        path = await schedule(api, **timing)
        early = await due_times(api, START + jump)
        assert early == [START + jump] * (jump > 0)
        if not restart:
            await assert_recovers(api)
            return
    clock.now = START + 5000
    async with in_process(home, clock) as api:
        await assert_recovers(api)


@pytest.mark.parametrize("jump", [YEAR, -YEAR])
async def test_holds_keep_their_normal_life_and_sessions_get_no_more(api, clock, jump):
    clock.now = START
    before = await hold(api)
    clock.now += jump
    during, link = await hold(api), await api.ok("POST", "/api/sign-in-links", {})
    cookies = (await api.post("/api/login", json={"token": api.service.owner_token})).cookies
    clock.now = START + 5000
    ends = {one["id"]: one["expiresAt"] for one in await api.pending()}
    assert ends == {before: START + DAY, during: START + 5000 + DAY}
    assert not api.service.sign_in.redeem(link["url"].rpartition("=")[2])
    del api.headers["Authorization"]
    assert cookies and (await api.get("/api/session")).status_code == 401


async def test_a_start_under_a_clock_that_is_far_ahead_destroys_no_held_file(home, clock):
    clock.now = START
    async with in_process(home, clock) as api:
        held = await hold(api)
    for clock.now in (START + YEAR, START + 5000):
        async with in_process(home, clock) as api:
            assert [(one["id"], one["expiresAt"] - clock.now <= DAY) for one in await api.pending()] == [(held, True)]
            assert (await api.read("/api/quota"))["privateBytes"] > 0
    clock.now = START + 2 * DAY
    async with in_process(home, clock) as api:
        assert await api.pending() == []


async def test_schedules_that_find_the_queue_full_wait_and_each_runs_once(api, clock):
    async def all_ran():
        return len(await api.events(type="run.settled")) == 200

    clock.now = START
    paths = [await schedule(api, **HOURLY) for _ in range(200)]
    await passing(api, clock, START + HOUR, paths[0])
    await eventually(all_ran)
    fired = [one["data"] for one in await api.events(type="trigger.fired")]
    assert len(fired) == len({one["triggerId"] for one in fired if one["runId"]}) == 200
