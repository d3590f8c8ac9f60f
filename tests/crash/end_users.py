"""End users under kills: each sees only their own, and is erased whole or not at all."""

import random
from dataclasses import dataclass

from tests.crash.answers import logged
from tests.crash.erasers import new_word, words_in
from tests.crash.outside import Outside
from tests.support.workload import RESERVED_LABEL, RESERVED_TEAM


@dataclass
class User:
    """`word` is their id, their message, and what their file holds."""

    word: str
    headers: dict
    result_id: str | None = None
    erasure: str | None = None


class EndUsers(Outside):
    def __init__(self, seed):
        self.random, self.environment, self.users = random.Random(f"{seed}/users"), {}, []

    async def set_up(self, api):
        self.agent = await api.add_agent("shop", teamId=RESERVED_TEAM)

    async def prepare(self, api):
        await self._visit(api)

    async def step(self, workload):
        served = [user for user in self.users if user.result_id and not user.erasure]
        if served and self.random.random() < 0.5:
            user = self.random.choice(served)
            user.erasure = "unanswered"
            await workload.api.ok("DELETE", f"/api/users/{user.word}")
            user.erasure = "acknowledged"
        else:
            await self._visit(workload.api)

    async def check(self, api, seen):
        on_disk = words_in(api.home)
        for user in self.users:
            theirs = await api.get(f"{self.agent}/conversations", headers=user.headers)
            if theirs.status_code == 401:
                assert user.erasure, f"A token was lost: {user}"
                assert user.word not in on_disk, f"Erased but in {on_disk[user.word]}: {user}"
                assert user.result_id not in seen["downloads"], f"Half erased: {user}"
                continue
            assert user.erasure != "acknowledged", f"Erased but let in: {user}"
            user.erasure = None
            said = [str(seen["messages"][one["id"]]) for one in theirs.json()["conversations"]]
            assert len(said) <= 1 and all(one == "[]" or user.word in one for one in said), f"Not theirs: {said}"
            if user.result_id:
                assert said and seen["downloads"][user.result_id] == user.word.encode(), f"Lost: {user}"

    async def check_restored(self, api, seen):
        on_disk = words_in(api.home)
        for user in self.users:
            if logged(seen, "result.deleted", resultId=user.result_id):
                assert user.word not in on_disk, f"Erased, and restored in {on_disk[user.word]}: {user}"

    async def _visit(self, api):
        word = new_word(self.random)
        issued = await api.ok("POST", "/api/tokens", {"label": RESERVED_LABEL, "agentId": "shop", "userId": word})
        self.users.append(user := User(word, {"Authorization": f"Bearer {issued['token']}"}))
        for message in (f"/write mine.txt {word}", "/deliver mine.txt"):
            ended = await api.post(f"{self.agent}/runs", json={"message": message, "key": "k"}, headers=user.headers)
        (user.result_id,) = ended.raise_for_status().json()["resultIds"]
