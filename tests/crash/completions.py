"""A chat app on /v1 under kills: its history stays one conversation, and a retry is never answered twice."""

from itertools import pairwise

from tests.crash.answers import logged
from tests.crash.outside import Outside
from tests.support.workload import RESERVED_TEAM

TURNS_IN_A_CHAT = 4


class ChatApp(Outside):
    def __init__(self):
        self.environment, self.history, self.conversation = {}, [], None
        self.answered = {}  # by run: its conversation, the question and the answer

    async def set_up(self, api):
        self.id = (await api.add_agent("completer", teamId=RESERVED_TEAM)).rpartition("/")[2]

    async def step(self, workload):
        if len(self.history) == 2 * TURNS_IN_A_CHAT:
            self.history, self.conversation = [], None
        self.history.append({"role": "user", "content": workload.unique()})
        await self._ask(workload.api)

    async def catch_up(self, api):
        if len(self.history) % 2:
            await self._ask(api, again=True)

    async def check(self, api, seen):
        completed = {one["runId"] for one in logged(seen, "run.settled", agentId=self.id, kind="completed")}
        assert completed == self.answered.keys(), "A completion was lost, or made twice"
        for conversation, *turn in self.answered.values():
            said = [one["content"] for one in seen["messages"][conversation]]
            assert turn in map(list, pairwise(said)), f"Answered but not kept: {turn}"

    async def _ask(self, api, again=False):
        body = {"model": "completer", "messages": self.history}
        headers = {"Idempotency-Key": self.history[-1]["content"]}
        reply = await api.post("/v1/chat/completions", json=body, headers=headers)
        if again and reply.status_code == 424:  # the retry hears that its run was cut off
            self.history, self.conversation = [], None
            return
        assert reply.is_success, reply.text
        answer, conversation = (
            reply.json()["choices"][0]["message"]["content"],
            reply.headers["x-turnlog-conversation-id"],
        )
        assert self.conversation in (None, conversation), "A history that went on was put in another conversation"
        self.answered[reply.headers["x-turnlog-run-id"]] = conversation, self.history[-1]["content"], answer
        self.history.append({"role": "assistant", "content": answer})
        self.conversation = conversation
