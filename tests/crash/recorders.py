"""Recording under kills: a turn is there whole and once or not at all, and what was acknowledged stays."""

import random
from uuid import uuid4

from tests.crash.outside import Outside
from tests.support.workload import RESERVED_TEAM

WHOSE = {"key": "thread", "userId": "ann@example.com"}


class Recorder(Outside):
    def __init__(self, seed):
        self.choices, self.environment = random.Random(seed), {}
        self.messages, self.unanswered = [], None

    async def set_up(self, api):
        self.path = f"{await api.add_agent('recorder', teamId=RESERVED_TEAM)}/recordings"

    async def step(self, workload):
        request = WHOSE | {"expectedCount": len(self.messages)}
        if self.messages and self.choices.random() < 0.2:
            self.unanswered = f"{self.path}/drop", request, self.messages[:-1]
        else:
            words = workload.unique()
            turn = [{"role": role, "content": words, "item": {"of": role}} for role in ("user", "assistant")]
            request |= {"requestId": str(uuid4()), "messages": turn, "usage": {"inputTokens": 1, "costUsd": 0}}
            self.unanswered = self.path, request, self.messages + turn
        await self._send(workload.api)

    async def check(self, api, seen):
        found = (await api.read(self.path, **WHOSE))["messages"]
        if self.unanswered:
            _, request, after = self.unanswered
            assert found in (self.messages, after), f"Lost, or there in part: {request}"
            if "requestId" in request:
                await self._send(api)
                found = (await api.read(self.path, **WHOSE))["messages"]
            else:
                self.messages, self.unanswered = found, None
        assert found == self.messages, "A recorded turn was lost, changed or appended twice"

    async def _send(self, api):
        path, request, after = self.unanswered
        await api.ok("POST", path, request)
        self.messages, self.unanswered = after, None
