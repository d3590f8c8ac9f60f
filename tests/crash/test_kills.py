import pytest

from tests.crash.answers import answers, at_rest
from tests.crash.kills import survive
from tests.support.workload import Workload, create_team


async def test_a_killed_daemon_loses_nothing_acknowledged_and_runs_nothing_twice(home):
    ledgers = [ledger async for ledger, _ in survive(home, kills=3, seed=1)]
    assert ledgers[-1].acknowledged()


async def test_the_ledger_notices_what_is_lost_doubled_or_there_though_refused(api):
    workload = Workload(api, seed=1)
    await create_team(workload)
    await at_rest(api)
    ledger, seen = workload.ledger, await answers(api)
    ledger.check(seen)
    created = seen["events"]["team.created"]

    with pytest.raises(AssertionError, match="lost"):
        ledger.check({"events": {}})
    with pytest.raises(AssertionError, match="twice"):
        ledger.check({"events": {"team.created": created * 2}})
    ledger.entries[0].outcome = "refused"
    with pytest.raises(AssertionError, match="Refused but there"):
        ledger.check(seen)
