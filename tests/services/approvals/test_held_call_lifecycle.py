"""Whatever is decided, and in whatever order, the till's ledger is what a simple model says."""

import asyncio
import itertools
from contextlib import AsyncExitStack

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.crash.answers import at_rest
from tests.services.results.test_result_lifecycle import on_loop
from tests.support.daemon import A, Clock, in_process
from tests.support.till import Till


class HeldCalls(RuleBasedStateMachine):
    """A pause maps each of its approvals' ids to [order, status]."""

    def __init__(self, home, model, till):
        super().__init__()
        self.home, self.model, self.till, self.orders = home, model, till, map(str, itertools.count())
        self.clock, self.runner, self.daemon = Clock(), asyncio.Runner(), AsyncExitStack()
        self.pauses, self.refunded, self.continued = [], [], 0
        till.ledger.clear()

    def teardown(self):
        with self.runner:
            self.runner.run(self.daemon.aclose())

    async def pause(self, count):
        orders = [next(self.orders) for _ in range(count)]
        self.model.say(calls=[("refund", {"order": order}) for order in orders])
        ids = (await self.api.run("Refund"))["approvalIds"]
        self.pauses.append({one: [order, "pending"] for one, order in zip(ids, orders, strict=True)})

    def pending(self):
        return [(pause, one) for pause in self.pauses for one, (_, status) in pause.items() if status == "pending"]

    def go_on(self, pause):
        self.pauses.remove(pause)
        self.refunded += [order for order, status in pause.values() if status == "approve"]
        self.continued += 1

    @initialize()
    @on_loop
    async def start(self):
        self.api = await self.daemon.enter_async_context(in_process(self.home, self.clock))
        changes = {"model": "openai-chat:scripted", "mcpServers": [self.till.server], "limits": {"concurrency": 2}}
        await self.api.ok("PATCH", A, changes)

    @rule(count=st.integers(1, 3))
    @on_loop
    async def ask(self, count):
        await self.pause(count)

    @rule(hows=st.lists(st.sampled_from(["approve", "approve", "deny", "cancel"]), min_size=1, max_size=3))
    @on_loop
    async def decide_each_twice_at_once(self, hows):
        if not self.pauses:
            await self.pause(2)
        for how in hows:
            for pause, one in self.pending()[-1:]:
                replies = await asyncio.gather(*(self.api.post(f"/api/approvals/{one}/{how}") for _ in "ab"))
                assert sorted(reply.status_code for reply in replies) == [200, 409]
                pause[one][1] = how
                if how == "cancel":
                    self.pauses.remove(pause)
                elif all(status != "pending" for _, status in pause.values()):
                    self.go_on(pause)

    @rule()
    def let_all_expire(self):
        self.clock.advance(25 * 3600)
        for pause in [*self.pauses]:
            self.go_on(pause)

    @rule()
    @on_loop
    async def clear(self):
        await self.api.ok("POST", f"{A}/conversations/clear", {"confirm": True})

    @rule()
    @on_loop
    async def restart(self):
        await self.daemon.aclose()
        self.api = await self.daemon.enter_async_context(in_process(self.home, self.clock))

    @invariant()
    @on_loop
    async def the_ledger_agrees(self):
        assert {one["id"] for one in await self.api.pending()} == {one for _, one in self.pending()}
        await at_rest(self.api)
        assert sorted(self.till.ledger) == sorted(self.refunded)
        assert sum("continues" in one["data"] for one in await self.api.events(type="run.accepted")) == self.continued


def test_no_call_has_its_effect_twice_and_none_without_an_approval(tmp_path, model):
    homes = (tmp_path / f"home-{number}" for number in itertools.count())
    with Till() as till:
        run_state_machine_as_test(
            seed(1)(lambda: HeldCalls(next(homes), model, till)),
            settings=settings(
                max_examples=4,
                stateful_step_count=14,
                derandomize=True,
                deadline=None,
                phases=[Phase.generate],  # shrinking would start daemons for minutes
                suppress_health_check=list(HealthCheck),
            ),
        )
