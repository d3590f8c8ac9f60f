"""Held calls under kills: no refund is made twice, and none without its approval."""

import asyncio
import json
import random
from contextlib import suppress

from tests.crash.answers import logged
from tests.crash.background import never_twice
from tests.crash.outside import Outside
from tests.support.workload import RESERVED_TEAM, say

PATIENCE_SECONDS = 5


class Refunds(Outside):
    def __init__(self, till, seed):
        self.till, self.choices, self.environment = till, random.Random(seed), {}
        till.seconds = 0.05  # room for a kill between a refund and its result

    async def set_up(self, api):
        settings = {"model": "openai-chat:scripted", "mcpServers": [self.till.server], "limits": {"concurrency": 4}}
        self.agent = await api.add_agent("cashier", teamId=RESERVED_TEAM, **settings)

    async def prepare(self, api):
        """Each life has a pause to decide, and the MCP library loaded."""
        assert (await api.run(f"Refund {self.choices.random()}", self.agent))["kind"] == "paused"

    async def step(self, workload):
        for held in await workload.api.pending():
            if "tool" in held:
                how = self.choices.choice(["approve"] * 4 + ["deny", "cancel"])
                await workload.api.post(f"/api/approvals/{held['id']}/{how}")
        await say(workload, self.agent, "runs", f"Refund {workload.unique()}")

    async def around_the_next(self, share):
        """Return during the next refund or soon after it. A short life would seldom get as far."""
        made = len(self.till.ledger)
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while len(self.till.ledger) == made:
                    await asyncio.sleep(0.005)
        await asyncio.sleep(share * 3 * self.till.seconds)

    async def check_restored(self, api, seen):
        """A call that waited in the replica may have been approved and made since."""
        assert not [one for one in seen["approvals"] if "tool" in one and one["status"] in ("pending", "delivering")]
        never_twice("Refunded", self.till.ledger)

    async def check(self, api, seen):
        never_twice("Refunded", self.till.ledger)
        never_twice("Started", (one["approvalId"] for one in logged(seen, "tool.started")))
        never_twice("Continued", filter(None, (one.get("continues") for one in logged(seen, "run.accepted"))))
        calls = {json.loads(one["tool"]["arguments"])["order"]: one for one in seen["approvals"] if "tool" in one}
        for order in self.till.ledger:
            assert logged(seen, "approval.delivering", approvalId=calls[order]["id"]), f"Not approved: {order}"
            assert logged(seen, "tool.started", approvalId=calls[order]["id"]), f"Not recorded: {order}"
        paused = {one["runId"] for one in calls.values() if one["status"] == "pending"}
        for order, call in calls.items():
            assert call["status"] != "delivered" or order in self.till.ledger, f"Said to be refunded: {call}"
            assert call["status"] != "delivering" or call["runId"] in paused, f"Approved and forgotten: {call}"
            went_on = "continuedRunId" in call or logged(seen, "run.abandoned", runId=call["runId"])
            assert bool(went_on) != (call["runId"] in paused), f"Neither waits nor went on: {call}"
