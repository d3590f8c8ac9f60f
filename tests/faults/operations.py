"""What is done while the disk fails. Each operation has an Agent of its own, and each try a word of its own.

`prepare` gives the request. `times` counts how often it took effect, by the events since. `check` asserts what else
must hold, where `reply` is the answer if that was a success.
"""

import random

from tests.crash.answers import logged
from tests.crash.erasers import new_word, words_in


class Operation:
    def __init__(self, till):
        self.till, self.word = till, new_word(random)
        self.agent = f"/api/agents/{self.name()}"

    @classmethod
    def name(cls):
        return cls.__name__.lower()

    @classmethod
    async def set_up(cls, api, till):
        await api.add_agent(cls.name())

    async def said(self, api, conversation):
        return sum(self.word in text for text in await api.asked(conversation, self.agent))

    async def check_file(self, api, result_id):
        assert (await api.get(f"/api/results/{result_id}/download")).text == self.word

    async def deliver(self, api):
        (api.workspace / "file.txt").write_text(self.word)
        ended = await api.run("/deliver file.txt", self.agent)
        (api.workspace / "file.txt").unlink()
        return ended

    async def held(self, api, ended):
        self.conversation, self.run_id = ended["conversationId"], ended["runId"]
        self.holds = [one for one in await api.pending() if one["runId"] == self.run_id]


class Turn(Operation):
    """It begins a conversation, and calls a tool that writes a file."""

    async def prepare(self, api):
        return "POST", f"{self.agent}/runs", {"message": f"/write {self.word} {self.word}", "requestId": self.word}

    def times(self, seen):
        return len(logged(seen, "run.accepted", requestId=self.word))

    async def check(self, api, seen, reply):
        for run in logged(seen, "run.accepted", requestId=self.word):
            (settled,) = logged(seen, "run.settled", runId=run["runId"])
            assert not reply or reply["kind"] in (settled["kind"], "failed"), settled
            said = await self.said(api, run["conversationId"])
            assert said == 1 or (said == 0 and settled["kind"] != "completed")
            assert (await api.run("Next", self.agent, conversationId=run["conversationId"]))["kind"] == "completed"
        await self.check_tool(api, seen, reply)

    async def check_tool(self, api, seen, reply):
        if (file := api.workspace / self.word).exists() or (reply and reply["finalText"].startswith("Wrote")):
            assert file.read_text() == self.word


class Publication(Turn):
    async def prepare(self, api):
        (api.workspace / self.word).write_text(self.word)
        return "POST", f"{self.agent}/runs", {"message": f"/deliver {self.word}", "requestId": self.word}

    async def check_tool(self, api, seen, reply):
        published = [one["resultId"] for one in logged(seen, "result.published", name=self.word)]
        assert len(published) <= 1
        if reply and reply["finalText"].startswith("Delivered"):
            assert published == reply["resultIds"] != []
        if reply and "nothing was changed" in reply["finalText"]:
            assert not published
        for result_id in published:
            await self.check_file(api, result_id)


class Approval(Operation):
    def approving(self):
        return "POST", f"/api/approvals/{self.holds[0]['id']}/approve", {"reason": "Fine"}

    def times(self, seen):
        return len(logged(seen, "approval.delivering", approvalId=self.holds[0]["id"]))


class HeldFile(Approval):
    @classmethod
    async def set_up(cls, api, till):
        await super().set_up(api, till)
        await api.set_posture(cls.name(), "user", "approval_required")

    async def prepare(self, api):
        await self.held(api, await self.deliver(api))
        return self.approving()

    async def check(self, api, seen, reply):
        if self.times(seen):
            await self.check_file(api, self.holds[0]["resultId"])
        else:
            assert (await api.get(f"/api/results/{self.holds[0]['resultId']}/download")).status_code == 404


class HeldInput(Approval):
    @classmethod
    async def set_up(cls, api, till):
        await super().set_up(api, till)
        await api.set_posture("user", cls.name(), "approval_required")

    async def prepare(self, api):
        await api.run(self.word, self.agent)
        self.holds = [one for one in await api.pending() if one.get("excerpt") == self.word]
        return self.approving()

    async def check(self, api, seen, reply):
        ends = logged(seen, "run.settled", runId=self.holds[0]["runId"])
        assert len(ends) == self.times(seen)
        for end in ends:
            assert await self.said(api, end["conversationId"]) in ((1,) if end["kind"] == "completed" else (0, 1))


class HeldCall(Approval):
    """The model asks for two refunds. One is denied beforehand, so approving the other lets the run go on."""

    @classmethod
    async def set_up(cls, api, till):
        await api.add_agent(cls.name(), model="openai-chat:scripted", mcpServers=[till.server])

    async def prepare(self, api):
        await self.held(api, await api.run(f"Refund {self.word}", self.agent))
        await api.ok("POST", f"/api/approvals/{self.holds[1]['id']}/deny", {})
        return self.approving()

    async def check(self, api, seen, reply):
        its = {"approvalId": self.holds[0]["id"]}
        refunds = sum(self.word in order for order in self.till.ledger)
        assert len(logged(seen, "approval.delivered", **its)) <= refunds, "Said to be refunded"
        assert refunds <= len(logged(seen, "tool.started", **its)) <= self.times(seen), "Refunded, and not recorded"
        assert len(logged(seen, "run.accepted", continues=self.run_id)) == self.times(seen)


class Purge(Operation):
    """Of a conversation that the search index has, and of its result."""

    async def prepare(self, api):
        self.conversation = (await self.deliver(api))["conversationId"]
        await api.run(self.word, self.agent, conversationId=self.conversation)
        return "DELETE", f"{self.agent}/conversations/{self.conversation}?results=true", None

    def times(self, seen):
        return len(logged(seen, "conversation.purged", conversationId=self.conversation))

    async def check(self, api, seen, reply):
        if not self.times(seen):
            assert await self.said(api, self.conversation) == 1
        elif reply:
            assert self.word not in (found := words_in(api.home)), f"Erased but in {found[self.word]}"


class Clear(Purge):
    """A held input needs the conversation, so that is written anew."""

    async def prepare(self, api):
        for hold in await api.pending():
            if hold.get("excerpt") == "Held":
                await api.ok("POST", f"/api/approvals/{hold['id']}/deny", {})
        await api.set_posture("user", self.name(), "allow")
        self.conversation = (await api.run(self.word, self.agent))["conversationId"]
        await api.set_posture("user", self.name(), "approval_required")
        await api.run("Held", self.agent, conversationId=self.conversation)
        return "POST", f"{self.agent}/conversations/clear", {"confirm": True}

    def times(self, seen):
        return len(logged(seen, "conversation.rewritten", conversationId=self.conversation))


ERASURES = (Purge, Clear)
OPERATIONS = (Turn, Publication, HeldFile, HeldInput, HeldCall, *ERASURES)
