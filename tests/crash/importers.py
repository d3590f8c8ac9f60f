"""Importing under kills: a file that grows stays one conversation, with each message and each token once."""

from tests.crash.outside import Outside
from tests.support.coding_agents import reply, text, user
from tests.support.sessions import jsonl, upload
from tests.support.workload import RESERVED_TEAM

TURNS_IN_A_FILE = 5


class Importer(Outside):
    def __init__(self):
        self.environment, self.files, self.acknowledged = {}, [[]], []

    async def set_up(self, api):
        self.agent = await api.add_agent("importer", teamId=RESERVED_TEAM)

    async def step(self, workload):
        if len(self.files[-1]) == 2 * TURNS_IN_A_FILE:
            self.files.append([])
        words, of = workload.unique(), {"sessionId": f"s{len(self.files)}"}
        self.files[-1] += [user(words, None, words, **of), reply(f"to {words}", words, words, text("ok"), **of)]
        await self._send(workload.api)

    async def check(self, api, seen):
        kept = [await self._native(api, one) for one in await self._conversations(api)]
        sent = [jsonl(records) for records in self.files if records]
        assert kept in (self.acknowledged, sent), "An import was lost, or is there in part"
        if sent:
            await self._send(api)
        for conversation, records in zip(await self._conversations(api), filter(None, self.files), strict=True):
            assert await self._native(api, conversation) == jsonl(records)
            assert await api.asked(conversation, self.agent) == [record["uuid"] for record in records[::2]]
        used = (await api.read("/api/usage", agentId="importer"))["total"]
        assert used["outputTokens"] == sum(map(len, self.files)) // 2, "A request was lost or counted twice"

    async def _send(self, api):
        (await upload(api, jsonl(self.files[-1]), self.agent)).raise_for_status()
        self.acknowledged = [jsonl(records) for records in self.files]

    async def _conversations(self, api):
        found = []
        while page := (await api.read(f"{self.agent}/conversations", offset=len(found)))["conversations"]:
            found += [one["id"] for one in page]
        return found[::-1]

    async def _native(self, api, conversation):
        return (await api.get(f"{self.agent}/conversations/{conversation}/export", params={"format": "native"})).content
