"""Clients that say unique words to an Agent of their own and erase them, and what must hold after a kill."""

import asyncio
import random
import re
import time
from collections import defaultdict

from tests.crash.answers import logged
from tests.crash.ledger import event, uncounted
from tests.crash.outside import Outside
from tests.support.workload import RESERVED_TEAM, fork_of, select_of

WORD = re.compile("zq[0-9a-f]{20}")


class Eraser(Outside):
    """`erasing` is set while a purge or clear is unanswered, and `seconds` is how long the last one took."""

    def __init__(self, name, seed):
        self.name, self.random, self.environment = name, random.Random(f"{seed}/{name}"), {}
        self.erasing, self.seconds = asyncio.Event(), 0.05
        self.words, self.cleared, self.together = {}, set(), set()

    async def set_up(self, api):
        self.agent = await api.add_agent(self.name, teamId=RESERVED_TEAM)
        self.id = self.agent.rpartition("/")[2]

    async def prepare(self, api):
        """Let the last held input finish, give the next erasure something to erase, and sometimes hold an input."""
        self.erasing.clear()
        for hold in await api.pending():
            if hold["agentId"] == self.id:
                await api.ok("POST", f"/api/approvals/{hold['id']}/approve", {})
                assert (await api.ended(hold["runId"]))["kind"] == "completed", f"A held input was spoiled: {hold}"
        earlier = await api.ok("POST", f"{self.agent}/runs", self._input())
        if self.random.random() < 0.4:
            await api.set_posture("user", self.name, "approval_required", RESERVED_TEAM)
            await api.ok("POST", f"{self.agent}/runs", self._input(conversationId=earlier["conversationId"]))
            await api.set_posture("user", self.name, "allow", RESERVED_TEAM)

    async def step(self, workload):
        workload.ledger.erasable.add(self.agent)
        steps = {self._say: 3, self._fork: 1, self._select: 1, self._purge: 2, self._purge_two: 1, self._clear: 2}
        await workload.attempt(*workload.random.choices(list(steps), steps.values()))

    async def check(self, api, seen):
        must, may, needed = self._follow_log(seen)
        listed = {one["id"] for one in seen["conversations"] if one["agentId"] == self.id}
        files = {path.stem for path in api.home.glob(f"agents/{self.id}/sessions/*")}
        assert listed == files == set(may), f"Half erased: listed {listed}, files {files}, logged {set(may)}"
        assert self.together & listed in (self.together, set()), f"Only some were erased: {self.together}"
        self.together = set()
        for key in listed:
            shown = set(WORD.findall(str(seen["messages"][key])))
            assert must[key] <= shown <= may[key], f"Conversation {key} has {shown}, and should have {must[key]}"
        kept = set().union(*may.values())
        assert kept & self.cleared <= needed, f"Cleared but kept: {kept & self.cleared - needed}"

        hits = await api.read("/api/search", q="Remember", agentId=self.id, limit=100)
        assert {hit["conversationId"] for hit in hits["hits"]} <= listed
        erased, on_disk = set(self.words.values()) - kept, words_in(api.home)
        left = {word: on_disk[word] for word in erased if word in on_disk}
        assert not left, f"Erased but on disk: {left}"
        assert set().union(*must.values()) <= set(on_disk), "The scan cannot see words that are there"

    async def check_restored(self, api, seen):
        """Its last clears may not have been shipped. What the restored log erased is gone."""
        self.cleared, self.together = set(), set()
        await self.check(api, seen)

    def _input(self, **fields):
        request_id = f"{self.random.getrandbits(128):032x}"
        self.words[request_id] = new_word(self.random)
        return {"message": f"Remember {self.words[request_id]}", "requestId": request_id, **fields}

    async def _say(self, w):
        fields = {"conversationId": await self._conversation(w)} if w.random.random() < 0.6 else {}
        body = self._input(**fields)
        await w.send("POST", f"{self.agent}/runs", body, event("run.accepted", requestId=body["requestId"]))

    async def _fork(self, w):
        await fork_of(w, self.agent, await self._conversation(w))

    async def _select(self, w):
        await select_of(w, self.agent, await self._conversation(w))

    async def _purge(self, w):
        key = await self._conversation(w)

        def stays_purged(seen, _):
            assert len(logged(seen, "conversation.purged", conversationId=key)) == 1

        # Not counted, because a clear may later purge what this was refused.
        await self._erase(w, "DELETE", f"{self.agent}/conversations/{key}", None, uncounted, stays_purged)

    async def _purge_two(self, w):
        ids = list({await self._conversation(w), await self._conversation(w)})

        def stay_purged(seen, _):
            assert all(len(logged(seen, "conversation.purged", conversationId=key)) == 1 for key in ids)

        self.together = set(ids)
        await self._erase(w, "POST", f"{self.agent}/conversations/erase", {"ids": ids}, uncounted, stay_purged)
        self.together = set()

    async def _clear(self, w):
        await self._conversation(w)
        effect = event("conversations.cleared", agentId=self.id)
        entry = await self._erase(w, "POST", f"{self.agent}/conversations/clear", {"confirm": True}, effect)
        if entry.outcome == "acknowledged":
            self.cleared |= set(self.words.values())

    async def _erase(self, w, *request):
        began = time.monotonic()
        self.erasing.set()
        entry = await w.send(*request)
        self.erasing.clear()
        if entry.outcome == "acknowledged":
            self.seconds = time.monotonic() - began
        return entry

    async def _conversation(self, w):
        return (await w.pick(f"{self.agent}/conversations"))["id"]

    def _follow_log(self, seen):
        """The words that each conversation must and may have, and those that open work has ever needed."""
        must, may, needed, runs = {}, {}, set(), {}
        for one in sorted((one for kind in seen["events"].values() for one in kind), key=lambda one: one["position"]):
            kind, data = one["type"], one["data"]
            key, run = data.get("conversationId"), runs.get(data.get("runId"))
            if kind == "run.settled" and run and data["kind"] == "completed":
                must[run[0]].add(run[1])
            elif kind == "send.requested" and run:
                needed.add(run[1])
            elif data.get("agentId") != self.id:
                continue
            elif kind == "conversation.created":
                original = (data["request"] or {}).get("forkOf")
                must[key], may[key] = set(must.get(original, ())), set(may.get(original, ()))
            elif kind == "run.accepted":
                word = self.words[data["requestId"]]
                runs[data["runId"]] = key, word
                may[key].add(word)
                needed |= {word} if data["held"] else set()
            elif kind == "conversation.purged":
                del must[key], may[key]
            elif kind == "conversation.rewritten":
                may[key] = {word for its, word in runs.values() if its == key and word in may[key]}
                may[key] -= {runs[run_id][1] for run_id in data["runIds"]}
                must[key] &= may[key]
            elif kind == "conversations.cleared":
                assert set().union(*may.values()) <= needed, f"Half cleared at {one['position']}: {may}"
        return must, may, needed


def new_word(choices):
    return f"zq{choices.getrandbits(80):020x}"


def words_in(home):
    found = defaultdict(set)
    for path in home.rglob("*"):
        try:
            text = path.read_bytes().decode("latin-1")
        except (IsADirectoryError, FileNotFoundError):
            continue
        for word in WORD.findall(text):
            found[word].add(str(path.relative_to(home)))
    return dict(found)
