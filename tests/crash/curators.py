"""Marks, branches and revisions under kills: each change is there whole or not at all, and an answered one stays."""

import random

from tests.crash.outside import Outside
from tests.support.workload import RESERVED_TEAM

TRUNK = "Trunk"


class Curator(Outside):
    """`state` is what was acknowledged, and `asked` what the request under way would make of it."""

    def __init__(self, seed):
        self.random, self.environment, self.branches = random.Random(f"{seed}/curator"), {}, {}

    async def set_up(self, api):
        self.agent = await api.add_agent("curator", teamId=RESERVED_TEAM)
        self.ids = [await api.new(self.agent) for _ in range(3)]
        self.selected = {"expectedSelection": await api.selection(self.agent)}
        await api.chat(TRUNK, self.agent)
        for words in ("Left", "Right"):
            await api.ok("POST", f"{self.agent}/chat/truncate", self.selected | {"keepCount": 2})
            await api.chat(words, self.agent)
            (current,) = (one["id"] for one in await self._branches(api) if one["current"])
            self.branches[current] = [TRUNK, words]
        added = await api.ok("POST", f"{self.agent}/notes", {"kind": "memory", "text": "First"})
        self.note = f"{self.agent}/notes/{added['note']['id']}"
        self.state = self.asked = await self._found(api)

    async def step(self, workload):
        method, path, body, change = self.random.choice([self._mark, self._branch, self._instruct, self._note])()
        self.asked = self.state | change
        await workload.api.ok(method, path, body)
        self.state = self.asked
        await super().step(workload)

    async def check(self, api, seen):
        found = await self._found(api)
        assert found in (self.state, self.asked), f"Lost, or there in part: {found}, and not {self.asked}"
        self.state = self.asked = found
        assert self.branches.keys() <= {one["id"] for one in await self._branches(api)}, "A branch was lost"

    def _mark(self):
        ids, mark = self.random.sample(self.ids, 2), self.random.choice(["pinned", "archived"])
        return "PATCH", f"{self.agent}/conversations", {"ids": ids, mark: True}, {one: [mark] for one in ids}

    def _branch(self):
        if self.random.random() < 0.3:
            return "POST", f"{self.agent}/chat/truncate", self.selected | {"keepCount": 2}, {"said": [TRUNK]}
        branch, said = self.random.choice(list(self.branches.items()))
        return "POST", f"{self.agent}/chat/branch", self.selected | {"branchId": branch}, {"said": said}

    def _instruct(self):
        return self._revise(self.agent, "instructions")

    def _note(self):
        return self._revise(self.note, "text")

    def _revise(self, path, field):
        (_, revision), words = self.state[field], f"Be {self.random.random()}"
        return "PATCH", path, {field: words, "expectedRevision": revision}, {field: (words, revision + 1)}

    async def _branches(self, api):
        return (await api.read(f"{self.agent}/conversations/{self.ids[-1]}/branches"))["branches"]

    async def _found(self, api):
        agent, (note,) = (await api.read(self.agent))["agent"], (await api.read(f"{self.agent}/notes"))["notes"]
        listed = (await api.read(f"{self.agent}/conversations"))["conversations"]
        return {one["id"]: [mark for mark in ("pinned", "archived") if one.get(mark)] for one in listed} | {
            "said": await api.asked(self.ids[-1], self.agent),
            "instructions": (agent["instructions"], agent["revision"]),
            "text": (note["text"], note["revision"]),
        }
