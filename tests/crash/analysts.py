"""Queries of files and charts under kills: what they save is there whole or not at all."""

from itertools import count

from tests.crash.answers import logged
from tests.crash.outside import Outside
from tests.support.workload import RESERVED_TEAM

TABLE = b"town,sales\r\nOslo,3\r\nLima,4\r\n"
PNG_END = b"IEND\xaeB`\x82"


class Analyst(Outside):
    """A job takes about as long as a life, so one is begun just before each."""

    def __init__(self):
        self.environment, self.numbers, self.made = {}, count(), {}

    async def set_up(self, api):
        self.agent = await api.add_agent("analyst", teamId=RESERVED_TEAM)
        self.folder = api.home / "teams" / RESERVED_TEAM / "analyses"
        self.folder.mkdir()
        (self.folder / "sales.tsv").write_bytes(TABLE.replace(b",", b"\t"))

    async def prepare(self, api):
        if (number := next(self.numbers)) % 2:
            name, command = f"{number}.png", "/chart analyses/sales.tsv town sales"
        else:
            name, command = f"{number}.csv", "/sql SELECT * FROM 'analyses/sales.tsv'"
        self.made[name] = (await api.run(f"{command} > analyses/{name}", self.agent, wait=False))["runId"]

    async def outlast(self, api):
        """Return when the newest job has ended, which a short life would seldom see."""
        await api.ended([*self.made.values()][-1])

    async def check(self, api, seen):
        files = {path.name: path.read_bytes() for path in self.folder.iterdir() if path.name != "sales.tsv"}
        assert files.keys() <= self.made.keys(), f"A kill left a draft: {files.keys()}"
        for name, run_id in self.made.items():
            if name in files or logged(seen, "run.settled", runId=run_id, kind="completed"):
                assert files[name].endswith(PNG_END) or files[name].split()[1:] == TABLE.split()[1:], name
