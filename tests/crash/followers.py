"""Following under kills: each file of the folder ends up as one conversation, with each of its messages once."""

from itertools import count

from tests.crash.answers import listed
from tests.crash.outside import Outside
from tests.support.daemon import eventually
from tests.support.sessions import jsonl, said, session
from tests.support.workload import RESERVED_TEAM

NEW_FILES = 2


class Follower(Outside):
    def __init__(self):
        self.environment, self.files, self.numbers = {}, {}, count()

    async def set_up(self, api):
        self.agent = await api.add_agent("follower", teamId=RESERVED_TEAM)
        self.folder = api.home.with_name(f"{api.home.name}-sessions")
        self.folder.mkdir()
        await api.ok("POST", f"{self.agent}/follows", {"path": str(self.folder)})

    async def prepare(self, api):
        """The daemon lets changes gather, so these are what it imports in mid-life."""
        for name in [*list(self.files)[-NEW_FILES:], *(f"s{len(self.files) + new}" for new in range(NEW_FILES))]:
            self._grow(name)

    async def step(self, workload):
        self._grow(workload.choose(list(self.files)))
        await super().step(workload)

    async def catch_up(self, api):
        async def has_all():
            return sum(map(len, await self._kept(api))) >= sum(map(len, self.files.values()))

        await eventually(has_all)

    async def check(self, api, seen):
        assert sorted(await self._kept(api)) == sorted(self.files.values()), "A followed line is lost or there twice"

    def _grow(self, name):
        self.files.setdefault(name, []).append(f"Line {next(self.numbers)}")
        header, *entries = session([said("user", text) for text in self.files[name]])
        with (self.folder / f"{name}.jsonl").open("ab") as file:
            file.write(jsonl([header | {"id": name}, *entries])[file.tell() :])

    async def _kept(self, api):
        return [await api.asked(one["id"], self.agent) for one in await listed(api, f"{self.agent}/conversations")]
